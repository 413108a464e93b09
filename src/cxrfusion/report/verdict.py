"""What a run shows, in plain words: for the terminal, and to lead the report."""

from typing import Any

import pandas as pd

from cxrfusion.evaluation.comparison import UNCLEAR
from cxrfusion.evaluation.metrics import HEADLINE, TOO_FEW
from cxrfusion.report.run import Run


def flags(run: Run) -> list[str]:
    return [check["message"] for check in run.metrics["audit"].values() if check["flagged"]]


def spanned(score: dict[str, Any], key: str = "value", sign: str = "") -> str:
    """A value with its interval."""
    if score.get(key) is None or score.get("low") is None:
        return "undefined"
    return f"{score[key]:{sign}.3f} ({score['low']:{sign}.3f} to {score['high']:{sign}.3f})"


def leader(run: Run) -> str | None:
    areas = {name: each["auroc"]["value"] for name, each in run.metrics["intervals"]["out_of_fold"].items()}
    return max(areas, key=lambda name: areas[name] or 0, default=None)


def findings(run: Run) -> list[str]:
    best = leader(run)
    if best is None:
        return ["No approach could run on this cohort."]
    scores = run.metrics["intervals"]["out_of_fold"]
    area = scores[best]["auroc"]
    lines = [f"The highest AUROC is {best}'s: {spanned(area)}."]
    if area["low"] is not None and area["low"] <= 0.5:
        lines.append("Its interval includes 0.5, so it is not clearly better than chance.")
    beaten: list[str] = []
    level: list[str] = []
    for row in run.metrics["comparisons"]["auroc"]:
        if best in (row["first"], row["second"]):
            (level if row["verdict"] == UNCLEAR else beaten).append(row["second" if row["first"] == best else "first"])
    lines += [f"It is clearly better than {', '.join(beaten)}."] if beaten else []
    lines += [f"There is {UNCLEAR} between it and {', '.join(level)}."] if level else []
    if any(
        row["verdict"] == UNCLEAR and (row["low"] or 0) * (row["high"] or 0) > 0
        for row in run.metrics["comparisons"]["auroc"]
    ):
        lines.append(
            "Some gaps hold for these fitted models, but the folds are too few to show that they "
            "would again: raise split.repeats."
        )
    if len(scores) > 1:
        lines.append("The best of several scores is somewhat flattered by being picked, so report them all.")
    if external := run.metrics["intervals"]["external"].get(best):
        lines.append(f"On the external sites its AUROC is {spanned(external['auroc'])}.")
    if small := [leaf for leaf, each in run.metrics["details"][best]["classes"].items() if "caution" in each]:
        lines.append(f"Too small to judge, with fewer than {TOO_FEW} patients: {', '.join(small)}.")
    return lines


def cautions(run: Run) -> list[str]:
    lines = [f"{each.approach} was skipped: {each.skipped}." for each in run.results if each.skipped]
    if untrained := [each.approach for each in run.results if each.untrained]:
        lines.append(f"The trunks of {', '.join(untrained)} are untrained: they start from random weights.")
    if run.cases.simulated:
        lines.append("These patients are simulated. The scores show that the pipeline runs, and nothing more.")
    return lines


def closing_lines(run: Run) -> str:
    ran = {name: each for name, each in run.metrics["summary"].items() if "skipped" not in each}
    lines = [f"Out-of-fold scores: {run.cases.title}"]
    if ran:
        lines.append(pd.DataFrame.from_dict(ran, "index")[list(HEADLINE)].to_string(float_format="{:.3f}".format))
    return "\n".join([*lines, " ".join(findings(run)), *cautions(run), *(f"FLAG: {each}" for each in flags(run))])
