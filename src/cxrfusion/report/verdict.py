"""What a run shows, in plain words: for the terminal, and to lead the report."""

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import ALONE
from cxrfusion.evaluation.added_value import AddedValue
from cxrfusion.evaluation.comparison import UNCLEAR
from cxrfusion.evaluation.metrics import HEADLINE, TOO_FEW
from cxrfusion.evaluation.results import Summary, Validation
from cxrfusion.report.gains import rival_words
from cxrfusion.report.numbers import counted, span, spanned
from cxrfusion.report.run import Run


def flags(run: Run) -> list[str]:
    return [*(check.message for check in run.audit.values() if check.message), *run.flow.cautions]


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


def gain_words(name: str, found: AddedValue, best: str, is_fused: bool = False) -> str:
    """`is_fused` says that the model sees both modalities, so that its gain over one is what the other adds."""
    gain = spanned(found.gain, found.low, found.high)
    doubt = "" if found.low > 0 else f", which is {'a clear loss' if found.high < 0 else 'no clear gain'}"
    if is_fused and name in ALONE.values():
        return (
            f"{'Films add' if name == ALONE['table'] else 'The table adds'} {gain} in AUROC to "
            f"{rival_words(name)}{doubt}."
        )
    return f"Over {rival_words(name)}, {best} gains {gain} in AUROC{doubt}."


def absent_classes(found: Validation) -> str:
    absent = [repr(name) for name, each in found.classes.items() if not each.patients]
    text = f"No patient there is {' or '.join(absent)}, so the AUROC is not over the classes that it was in training."
    return text * bool(absent)


def miscalibration(found: Validation, cases: Cases) -> list[str]:
    """What is clearly off."""
    ratio, slope, name = (
        found.observed_over_expected,
        found.calibration_slope,
        "the findings" if cases.findings else f"'{cases.focus}'",
    )
    lines = []
    if ratio.low > 1 or ratio.high < 1:
        lines.append(
            f"Its risks of {name} are too {'low' if ratio.low > 1 else 'high'} there: observed over expected is "
            f"{span(ratio, 2)}."
        )
    if slope.low > 1 or slope.high < 1:
        lines.append(
            f"Its risks are too {'timid' if slope.low > 1 else 'extreme'} there: the calibration slope is "
            f"{span(slope, 2)}."
        )
    return lines


def _belief(run: Run, best: str) -> str:
    if count := len(flags(run)):
        return (
            f"Do not believe these scores yet: the audit raised {counted(count, 'flag')}, which must be dealt "
            "with first."
        )
    intervals = run.evidence.intervals
    own, external = intervals.out_of_fold[best]["auroc"], intervals.external.get(best, {}).get("auroc")
    if external and (external.low <= 0.5 or external.high < own.low):
        how = "is not clearly better than chance" if external.low <= 0.5 else "does clearly worse"
        return f"The audit found no shortcut, but do not use it at another site: on the external ones it {how}."
    if (left_out := run.sites.summary) and (
        left_out.auroc.high < own.low or all(each.auroc.low <= 0.5 for each in (left_out, *run.sites.sites.values()))
    ):
        return (
            "The audit found no shortcut, but do not use it at another site: the score did not hold at those left out."
        )
    holds = "simulated patients only" if run.cases.simulated else "patients like these"
    return f"The audit found no shortcut. The scores hold for {holds}."


def _kind(run: Run) -> str:
    if run.cases.findings:
        return f", as the mean over {counted(len(run.cases.findings), 'finding')},"
    return f" at the horizon of {run.cases.horizon:g}" if run.cases.horizon else ""


def findings(run: Run) -> list[str]:
    """Which model to use, how good it is, what it clearly beats, and whether to believe it."""
    found = run.evidence.verdict
    if not (best := found.recommended):
        return ["No approach could run on this cohort."]
    area = span(run.evidence.intervals.out_of_fold[best]["auroc"])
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
    lines += [gain_words(name, each, best, len(run.named(best).modalities) > 1) for name, each in run.gains.items()]
    if external := run.evidence.external.get(best):
        lines += [
            f"On the external sites the AUROC of {best} is {span(external.auroc)}.",
            *filter(None, [absent_classes(external)]),
            *miscalibration(external, run.cases),
        ]
    elif run.parameters.split.external:
        lines.append("The external sites cannot be scored: too little is known of their outcomes.")
    if summary := run.sites.summary:
        lines.append(
            f"At a site that it never saw, its AUROC is {span(summary.auroc)}, over {len(run.sites.sites)} sites."
        )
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
