"""Sections on other patients: external sites, each site left out in turn, and subgroups."""

from dataclasses import replace

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.pooled import Pooled, tested_externally
from cxrfusion.evaluation.results import CALIBRATION, ByLevel, Validation
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Picture, Table, Text
from cxrfusion.report.forest import forest
from cxrfusion.report.numbers import counted
from cxrfusion.report.run import Run
from cxrfusion.report.sections.comparison import roc_picture
from cxrfusion.report.sections.use import calibration_blocks, threshold_blocks
from cxrfusion.report.wording import call_rule

_MEASURES = {"auroc": None} | dict.fromkeys(CALIBRATION, 1)  # each with its ideal


def subgroup_blocks(name: str, found: dict[str, ByLevel]) -> list[Block]:
    caption = "AUROC by subgroup, with its 95% interval, over the classes that the group has."
    return [Table(name, caption, tables.subgroups(found))]


def validation_sections(
    found: dict[str, Validation], pooled: dict[str, Pooled], cases: Cases, decision: str
) -> dict[str, list[Block]]:
    """Both are by approach, with the one to use first."""
    best, classes = next(iter(pooled)), {name: each.classes for name, each in found.items()}
    scores = tables.with_intervals({name: found[name].scores for name in pooled})
    who = f"{counted(found[best].cases, 'case')} of {counted(found[best].patients, 'new patient')}"
    return {
        "Discrimination": [
            Table("external", f"Scores on {who}, with 95% intervals. {call_rule(decision)}", scores),
            roc_picture("external_roc", pooled, classes, cases),
            Table(
                "external_by_class",
                f"{best}: each class against the rest. The ideal slope and ratio are 1.",
                tables.classes(classes[best]),
            ),
        ],
        "Calibration": calibration_blocks("external_", best, pooled[best], cases),
        "Thresholds": threshold_blocks("external_", pooled, classes[best], cases),
        "Subgroups": subgroup_blocks("subgroups_external", {name: found[name].subgroups for name in pooled}),
    }


def external(run: Run) -> list[Block]:
    if not (found := run.evidence.external):
        return []
    pooled = {name: tested_externally(run.named(name), run.cases, run.folds).labelled(run.cases) for name in run.pooled}
    blocks = [
        each for own in validation_sections(found, pooled, run.cases, run.parameters.decision).values() for each in own
    ]
    note = (
        f"These sites were kept out of all fitting: {', '.join(run.parameters.split.external)}. Table 1 has "
        "their patients."
    )
    named = (
        replace(each, caption=f"External sites. {each.caption}") if isinstance(each, Table | Picture) else each
        for each in blocks
    )
    return [Text(note, "note"), *named]


def sites(run: Run) -> list[Block]:
    found, cases = run.sites, run.cases
    notes = [f"'{site}' was not scored: {why}." for site, why in found.not_scored.items()]
    notes += [f"{counted(found.other_sites, 'smaller site')} stayed in training throughout."] * bool(found.other_sites)
    blocks: list[Block] = [Text(" ".join(notes), "note")] * bool(notes)
    if not found.sites:
        return blocks
    rows = found.sites | ({"all (random effects)": found.summary} if found.summary else {})
    focus = "means over the findings" if cases.findings else f"for '{cases.focus}'"
    about = (
        f"{run.best}, refitted without each site and scored on it, with 95% intervals. The slope and ratio are {focus}."
    )
    about += " Each AUROC is over the classes that the site has." * (len(cases.classes) > 2)
    about += " It was refitted without synthetic cases." * run.named(run.best).synthetic
    panels = [
        forest(
            "Each site left out",
            cases.simulated,
            {site: getattr(each, key) for site, each in rows.items()},
            tables.heading(key),
            ideal,
            bool(found.summary),
        )
        for key, ideal in _MEASURES.items()
    ]
    diamond = " The diamond is their random-effects mean, whose interval may run off the scale." * bool(found.summary)
    return [
        Picture("sites", about + diamond, panels),
        Table("sites", about, tables.spans(rows, "site", ["patients", *_MEASURES])),
        *blocks,
    ]


def subgroups(run: Run) -> list[Block]:
    found = {name: run.evidence.subgroups.out_of_fold[name] for name in run.pooled}
    return (
        subgroup_blocks("subgroups", found)
        if any(found.values())
        else [Text("The cohort records no site, sex or age that varies.")]
    )
