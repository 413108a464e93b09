"""The comparison as the terminal shows it at the end of a run."""

from typing import Any

import pandas as pd

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import HEADLINE


def closing_lines(summary: dict[str, Any], results: list[Results], cases: Cases) -> str:
    ran = {each.approach: summary[each.approach] for each in results if not each.skipped}
    lines = [f"Out-of-fold scores: {cases.title}"]
    if ran:
        lines.append(pd.DataFrame.from_dict(ran, "index")[list(HEADLINE)].to_string(float_format="{:.3f}".format))
    lines += [f"{each.approach} was skipped: {each.skipped}." for each in results if each.skipped]
    if untrained := [each.approach for each in results if each.untrained]:
        lines.append(f"The trunks of {', '.join(untrained)} are untrained: they start from random weights.")
    if cases.simulated:
        lines.append("These patients are simulated. The scores show that the pipeline runs, and nothing more.")
    return "\n".join(lines)
