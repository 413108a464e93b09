"""What a run shows, in plain words: for the terminal, and to lead the report."""

import pandas as pd

from cxrfusion.evaluation.comparison import UNCLEAR
from cxrfusion.evaluation.metrics import HEADLINE, TOO_FEW
from cxrfusion.evaluation.results import Summary
from cxrfusion.report.run import Run


def flags(run: Run) -> list[str]:
    return [*(check.message for check in run.audit.values() if check.message), *run.flow.cautions]


def spanned(value: float, low: float, high: float, sign: str = "") -> str:
    """A value with its interval."""
    return "undefined" if pd.isna([value, low]).any() else f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def _standing(run: Run) -> list[str]:
    """How the reference did against the others."""
    found, tests = run.evidence.verdict, run.evidence.comparisons.auroc
    reference = found.reference
    gaps = {row.second: row for row in tests}

    def listed(names: list[str]) -> str:
        return ", ".join(f"{name} (by {abs(gaps[name].difference):.3f})" for name in names)

    subject = "It" if found.recommended == reference and found.above_chance else f"The reference, {reference},"
    level = [name for name, row in gaps.items() if row.verdict == UNCLEAR]
    lines = [f"{subject} clearly loses to {listed(found.worse_than)}."] if found.worse_than else []
    lines += [f"{subject} clearly beats {listed(found.better_than)}."] if found.better_than else []
    return lines + [f"There is {UNCLEAR} between {reference} and {', '.join(level)}."] * bool(level)


def _belief(run: Run, best: str) -> str:
    if count := len(flags(run)):
        return f"Do not believe these scores yet: the audit raised {count} flag(s), which must be dealt with first."
    intervals = run.evidence.intervals
    own, external = intervals.out_of_fold[best]["auroc"], intervals.external.get(best, {}).get("auroc")
    if external and (external.low <= 0.5 or external.high < own.low):
        how = "is not clearly better than chance" if external.low <= 0.5 else "does clearly worse"
        return f"The audit found no shortcut, but do not use it at another site: on the external ones it {how}."
    holds = "simulated patients only" if run.cases.simulated else "patients like these"
    return f"The audit found no shortcut. The scores hold for {holds}."


def _kind(run: Run) -> str:
    if run.cases.findings:
        return f", as the mean over {len(run.cases.findings)} finding(s),"
    return f" at the horizon of {run.cases.horizon:g}" if run.cases.horizon else ""


def findings(run: Run) -> list[str]:
    """Which model to use, how good it is, what it clearly beats, and whether to believe it."""
    found = run.evidence.verdict
    if not (best := found.recommended):
        return ["No approach could run on this cohort."]
    area = spanned(**dict(run.evidence.intervals.out_of_fold[best]["auroc"]))
    if found.above_chance:
        lines = [f"Use {best}. Its AUROC{_kind(run)} is {area}."]
        if best != found.reference:
            lines.append("It was picked by that score, which flatters it a little.")
    elif others := found.others_above_chance:
        lines = [
            f"No model can be recommended yet. The AUROC of {best} is {area}, which is not clearly better than chance. "
            f"That of {', '.join(others)} is, so more patients may settle it."
        ]
    else:
        lines = [f"Nothing clearly beats chance, so use none of these models. The AUROC of {best} is {area}."]
    lines += _standing(run)
    if external := run.evidence.intervals.external.get(best):
        lines.append(f"On the external sites the AUROC of {best} is {spanned(**dict(external['auroc']))}.")
    if small := [leaf for leaf, each in run.evidence.details[best].classes.items() if each.caution]:
        lines.append(f"Too small to judge, with fewer than {TOO_FEW} patients: {', '.join(small)}.")
    return [*lines, _belief(run, best)] if found.above_chance or flags(run) else lines


def cautions(run: Run) -> list[str]:
    lines = [f"{each.approach} was skipped: {each.skipped}." for each in run.results if each.skipped]
    if untrained := [each.approach for each in run.results if each.untrained]:
        lines.append(f"The trunks of {', '.join(untrained)} are untrained: they start from random weights.")
    if run.cases.simulated:
        lines.append("These patients are simulated. The scores show that the pipeline runs, and nothing more.")
    return lines


def closing_lines(run: Run) -> str:
    ran = {name: dict(each) for name, each in run.evidence.summary.items() if isinstance(each, Summary)}
    lines = [f"{run.scored} scores: {run.cases.title}"]
    if ran:
        lines.append(pd.DataFrame.from_dict(ran, "index")[list(HEADLINE)].to_string(float_format="{:.3f}".format))
    return "\n".join([*lines, " ".join(findings(run)), *cautions(run), *(f"FLAG: {each}" for each in flags(run))])
