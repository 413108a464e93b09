"""Sections that hold one model against another."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.added_value import AddedValue
from cxrfusion.evaluation.metrics import HEADLINE
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import ClassEvidence, Span
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Picture, Table, Text, drawn
from cxrfusion.report.curves import roc_curves
from cxrfusion.report.forest import forest
from cxrfusion.report.gains import rival_words
from cxrfusion.report.numbers import fixed, p_value, percent, spanned
from cxrfusion.report.reliability import RATES, roc_figure
from cxrfusion.report.run import Run
from cxrfusion.report.style import short
from cxrfusion.report.wording import call_rule

Classes = Mapping[str, ClassEvidence]


def roc_picture(name: str, pooled: Mapping[str, Pooled], classes: Mapping[str, Classes], cases: Cases) -> Picture:
    """By approach, with the one to use first."""
    best, panels = next(iter(pooled)), []
    curves = {approach: roc_curves(each, cases.distinct_classes, RATES) for approach, each in pooled.items()}
    if len(cases.distinct_classes) > 1 and curves[best].shape[1]:
        means = {
            f"{short(key, 14)} {fixed(pooled[key].scores()['auroc'])}": each.mean(axis=1)
            for key, each in curves.items()
        }
        panels.append(
            roc_figure(f"Mean over the {'findings' if cases.findings else 'classes'}", cases.simulated, means)
        )
    if len(cases.focus_classes) == 1 and (focus := next(iter(cases.focus_classes))) in curves[best]:
        own = {
            f"{short(key, 14)} {fixed(classes[key][focus].auroc.value)}": each[focus] for key, each in curves.items()
        }
        panels.append(
            roc_figure(f"{short(focus)} against the rest", cases.simulated, own, classes[best][focus].operating_points)
        )
    marks = f" The marks are the operating points of {best}." * (len(cases.focus_classes) == 1)
    return Picture(name, f"ROC curves, each with its AUROC.{marks}", panels)


def _readers(run: Run) -> list[Block]:
    blocks: list[Block] = []
    for number, (reader, found) in enumerate(run.evidence.comparisons.readers.items(), 1):
        calls = f"Beside {reader}, on the {found.cases:,} cases that were read. {call_rule(run.parameters.decision)}"
        matched = (
            f"Sensitivity for '{found.leaf}' with each model's threshold set to the specificity of {reader} "
            f"({percent(found.specificity)}), less that reader's ({percent(found.sensitivity)})."
        )
        blocks.append(Table(f"reader{number}", calls, tables.listing(found.scores, "caller", HEADLINE)))
        blocks.append(Table(f"reader{number}_tests", matched, tables.tests(found.tests), folded=True))
    return blocks


def approaches(run: Run) -> list[Block]:
    evidence, cases = run.evidence, run.cases
    intervals = {name: evidence.intervals.out_of_fold[name] for name in run.pooled}
    variants = {name: evidence.details[name].variants or {} for name in run.pooled}
    by_class = {name: tables.classes(evidence.classes[name]) for name in run.pooled}
    mean = f" The AUROC is the mean over the {'findings' if cases.findings else 'classes'}." * (
        len(cases.distinct_classes) > 1
    )
    return [
        Text(
            "An interval is for the saved model's score on new patients of the same kind. Each approach is compared "
            "with the reference, which was fixed beforehand. A difference's interval is corrected like its p value.",
            "note",
        ),
        Table(
            "scores",
            f"{run.scored} scores, with 95% intervals.{mean} {call_rule(run.parameters.decision)}",
            tables.with_intervals(intervals),
        ),
        roc_picture("roc", run.pooled, evidence.classes, cases),
        Table(
            "tests_auroc",
            "Paired differences in AUROC, with Holm's correction.",
            tables.tests(evidence.comparisons.auroc),
        ),
        Table(
            "tests_log_loss",
            "Paired differences in log loss, of which less is better.",
            tables.tests(evidence.comparisons.log_loss),
            folded=True,
        ),
        Table(
            "best_by_class",
            f"{run.best}: each class against the rest, with 95% intervals. Chance is 0.5 for the AUROC, and the "
            "observed share for the AUPRC. The ideal slope and ratio are 1.",
            by_class.pop(run.best),
        ),
        Table(
            "others_by_class",
            "The other approaches: each class against the rest.",
            tables.stacked(by_class, "approach"),
            folded=True,
        ),
        *_readers(run),
        Table(
            "variants",
            "The papers' other configurations. None of these replaces a headline.",
            tables.nested(variants, "approach", "variant", HEADLINE),
            folded=True,
        ),
    ]


def gain_blocks(best: str, found: Mapping[str, AddedValue], simulated: bool) -> list[Block]:
    gains = {rival_words(name): each for name, each in found.items() if not each.undefined}
    absent = [
        f"No gain is given over {rival_words(name)}: {each.undefined}."
        for name, each in found.items()
        if each.undefined
    ]
    notes: list[Block] = [Text(" ".join(absent), "note")] * bool(absent)
    if not gains:
        return notes
    rows = [
        {"rival": name, "what it is": each.about, "cases": each.cases, "its AUROC": each.auroc}
        | {
            "model's AUROC": each.model_auroc,
            "gain in AUROC": spanned(each.gain, each.low, each.high),
            "p": p_value(each.p),
        }
        | {
            f"gain in {title}": spanned(other.gain, other.low, other.high)
            for title, other in (("log loss", each.log_loss), ("net benefit", each.net_benefit))
            if other
        }
        for name, each in gains.items()
    ]
    first = next(iter(gains.values()))
    at = ", ".join(f"{value:g} for '{name}'" for name, value in (first.thresholds or {}).items())
    caption = (
        f"What {best} gains over each rival, on the same cases. Above 0, it is the better. The 95% intervals and p "
        "have Holm's correction. A score is judged on the cases that have it, and on the focus class against the rest."
    ) + f" Net benefit is at a threshold of {at}." * bool(first.net_benefit)
    spans = {name: Span(value=each.gain, low=each.low, high=each.high) for name, each in gains.items()}
    figure = forest(f"Gain of {best}", simulated, spans, "gain in AUROC", 0)
    return [
        Table("added_value", caption, pd.DataFrame(rows)),
        *notes,
        Picture("added_value", "The gains in AUROC with their 95% intervals. The dotted line is no gain.", [figure]),
    ]


def added_value(run: Run) -> list[Block]:
    caption = f"Decision curves of {run.best} and its rivals. Higher is better."
    return [
        *gain_blocks(run.best, run.added_value, run.cases.simulated),
        *drawn(run.layout.plots / "refit", "rivals_*", caption),
    ]


def further(run: Run) -> list[Block]:
    details, rule = {name: run.evidence.details[name] for name in run.pooled}, call_rule(run.parameters.decision)
    decisions = {name: each.decisions | {"mean of decisions": each.mean_of_decisions} for name, each in details.items()}
    by_class = ["patients", "accuracy", "sensitivity", "specificity", "precision", "f1", "mcc", "caution"]
    captions = {
        "confusion": f"Confusion matrices: counts, shaded by their share of the true class. {rule}",
        "loss": "The networks' loss by epoch, with a line for each fold.",
        "*_sweep": "Inner-fold scores of the top N columns, by which N was chosen.",
    }
    has_many = len(run.cases.distinct_classes) > 1
    captions |= {"roc": "Each approach's ROC curve for each class."} if has_many else {}
    figures = [
        each
        for name, caption in captions.items()
        for each in drawn(run.layout.plots / "evaluate", name, caption, folded=True)
    ]
    blocks: list[Block] = [
        *(replace(each, name="roc_by_class") if each.name == "roc" else each for each in figures),
        Table(
            "classes",
            f"The calls for each class against the rest. {rule}",
            tables.nested({name: each.classes for name, each in details.items()}, "approach", "class", by_class),
            folded=True,
        ),
    ]
    if len(run.cases.tree.leaves) == 2:
        return blocks
    pairs = tables.nested(run.evidence.pairwise, "approach", "classes", ["accuracy", "auroc"])
    return [
        *blocks,
        Table(
            "decisions",
            "Each decision, on the cases that truly reach it.",
            tables.nested(decisions, "approach", "decision", HEADLINE),
            folded=True,
        ),
        Table("pairwise", "Each two classes, on their own cases.", pairs, folded=True),
    ]
