"""The top of the report: the cohort, the model to use, how good it is, what films add, and the flags."""

import pandas as pd

from cxrfusion.cohort.description import ALONE
from cxrfusion.evaluation.comparison import UNCLEAR
from cxrfusion.models.results import Results
from cxrfusion.report.blocks import Block, Facts, Table, Text
from cxrfusion.report.gains import rival_words
from cxrfusion.report.numbers import counted, fixed, span
from cxrfusion.report.run import Run
from cxrfusion.report.verdict import cautions, findings, flags
from cxrfusion.report.wording import interval_words


def sees(results: Results) -> str:
    names = ["film" if each == "image" else each for each in results.modalities]
    return " and ".join(names) + " only" * (len(names) == 1)


def _added(run: Run) -> dict[str, tuple[str, str]]:
    """What films add or, to a model with one modality, its gain over the rival that comes closest."""
    if not run.gains:
        return {}
    is_fused = len(run.named(run.best).modalities) > 1 and ALONE["table"] in run.gains
    name = ALONE["table"] if is_fused else min(run.gains, key=lambda each: run.gains[each].gain)
    found, title = run.gains[name], "Films add" if is_fused else f"Gain over {rival_words(name)}"
    return {title: (fixed(found.gain), f"in AUROC; {interval_words(found.low, found.high)}")}


def _facts(run: Run) -> Facts:
    cases, found = run.cases, run.evidence.verdict
    kinds = f"; {counted(len(cases.findings), 'finding')}"
    if not cases.findings:
        kinds = f", {run.flow.classes[cases.focus]:,} of them '{cases.focus}'; {len(cases.tree.leaves)} classes"
    entries = {"Cohort": (counted(run.flow.groups, "patient"), counted(run.flow.cases, "case") + kinds)}
    if run.best:
        area, about = run.evidence.intervals.out_of_fold[run.best]["auroc"], f"sees {sees(run.named(run.best))}"
        entries["Model to use"] = (
            (run.best, about) if found.above_chance else ("none", f"{run.best} is not clearly above chance")
        )
        entries[f"{run.scored} AUROC"] = fixed(area.value), interval_words(area.low, area.high)
        entries |= _added(run)
    named = ", ".join(name.replace("_", " ") for name, check in run.audit.items() if check.flagged)
    return Facts(
        entries | {"Flags": (str(len(flags(run)) or "none"), named or "from the shortcut audit" * (not flags(run)))}
    )


def _models(run: Run) -> pd.DataFrame:
    intervals, reference = run.evidence.intervals.out_of_fold, run.evidence.verdict.reference
    standing = {
        row.second: UNCLEAR if row.verdict == UNCLEAR else "clearly worse" if row.difference > 0 else "clearly better"
        for row in run.evidence.comparisons.auroc
    }
    rows = [
        {"approach": name, "sees": sees(run.named(name)), "AUROC": span(intervals[name]["auroc"])}
        | {"log loss": span(intervals[name]["log_loss"]), f"against {reference}": standing.get(name, "the reference")}
        for name in sorted(intervals, key=lambda name: -intervals[name]["auroc"].value)
    ]
    return pd.DataFrame(rows + [{"approach": each.approach, "sees": "skipped"} for each in run.results if each.skipped])


def verdict(run: Run) -> list[Block]:
    return [
        _facts(run),
        *(Text(each, "flag") for each in flags(run)),
        Text(" ".join(findings(run)), "lead"),
        *([Text(" ".join(cautions(run)), "caution")] if cautions(run) else []),
        Table("models", "The approaches from the highest AUROC down, with 95% intervals.", _models(run)),
    ]
