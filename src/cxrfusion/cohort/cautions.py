"""What a description allows, but may well make the scores too high."""

import re

import numpy as np

from cxrfusion.cohort.ingest import Ingested
from cxrfusion.cohort.survey.columns import OUTCOME, Column
from cxrfusion.cohort.text import words_of

_HEAVY = 10  # cases that one stands for


def cautions(found: Ingested) -> list[str]:
    cases, cells, lines = found.cases, found.reading.cells, []
    target = cases.description.targets[cases.target]
    if later := [name for name in cells if Column(name, cells[name]).is_later]:
        lines.append(
            f"by their names, these features are outcomes or were recorded during the stay: {', '.join(later)}. "
            "Take out any that was not known at the time of the prediction."
        )
    is_outcome = re.search(OUTCOME, words_of(" ".join([cases.target, *target.label_columns, *cases.tree.leaves])))
    if is_outcome and (found.assembly.summaries.end > 0).any() and not (target.event_time or target.duration):
        lines.append(
            "the target has no 'event_time', so a patient whose outcome came before the measurements' window closed is "
            "kept, and her few values may give it away. Name that time, unless every stay outlasted the window."
        )
    if (weight := cases.weights(np.arange(len(cases))).max()) > _HEAVY:
        lines.append(
            f"so few patients were followed to the horizon that each stands for {weight:.0f}, which makes the scores "
            "unsteady. Choose an earlier horizon."
        )
    return lines
