"""Sections on acting on a model: its thresholds, and whether its probabilities can be taken at their word."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.models.conformal import fewest_patients
from cxrfusion.models.thresholds import GRID, step_of
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Picture, Slider, Table, Text, drawn
from cxrfusion.report.numbers import fixed
from cxrfusion.report.reliability import calibration_figure, decision_figure, spread_figure
from cxrfusion.report.run import Run
from cxrfusion.report.sections.comparison import Classes
from cxrfusion.report.style import short


def _slider(pooled: Pooled, found: Classes, cases: Cases) -> Slider:
    classes = {}
    for name, each in sorted(found.items(), key=lambda item: item[0] not in cases.focus_classes):
        own = pooled.of_class(*cases.classes[name])
        steps, step = np.unique(step_of(own.probabilities[:, 1]), return_inverse=True)
        counts = [np.bincount(step, own.weights * (own.labels == side)) / len(own.parts) for side in (1, 0)]
        classes[name] = {
            "steps": GRID[steps].tolist(),
            **{key: values.round(7).tolist() for key, values in zip(("own", "rest"), counts, strict=True)},
            "points": [(point.rule, point.threshold) for point in each.operating_points],
            "prevalence": round(100 * each.observed, 1),
        }
    return Slider(classes)


def threshold_blocks(prefix: str, pooled: Mapping[str, Pooled], found: Classes, cases: Cases) -> list[Block]:
    """`pooled` is by approach, with the one that `found` is of first."""
    best, focus = next(iter(pooled)), {name: at for name, at in cases.focus_classes.items() if name in found}
    counts = " Counts are weighted for censoring." * bool(cases.horizon)
    counts += " Counts are means over the repeats." * bool(pooled[best].repeat.max())
    caption = (
        "with 95% intervals. A case is called at or above the threshold. Those that aim at a sensitivity or a "
        "specificity were fixed in training, and are saved with the model. TP, FP, FN and TN are true and false "
        f"positives and negatives.{counts}"
    )
    curves = [
        decision_figure(short(name), cases.simulated, {key: each.of_class(*at) for key, each in pooled.items()})
        for name, at in focus.items()
    ]
    others = tables.operating_points({name: each for name, each in found.items() if name not in focus})
    return [
        Table(
            f"{prefix}operating_points",
            f"Operating points of {best}, {caption}",
            tables.operating_points({name: found[name] for name in focus}),
        ),
        Table(
            f"{prefix}operating_points_by_class", f"The other classes' operating points, {caption}", others, folded=True
        ),
        _slider(pooled[best], found, cases),
        Picture(
            f"{prefix}decision_curve",
            "Decision curves. Net benefit is the true positives per case, less the false positives weighed by the "
            "threshold's odds. A model is of use where it lies above treating all and treating none.",
            curves,
        ),
    ]


def calibration_blocks(prefix: str, best: str, pooled: Pooled, cases: Cases) -> list[Block]:
    own = {name: each for name, at in cases.distinct_classes.items() if len((each := pooled.of_class(*at)).cases)}
    curves = [
        calibration_figure(short(name), cases.simulated, {best: each}, cases.groups) for name, each in own.items()
    ]
    few = " A class with too few patients has no curve." * (None in curves)
    return [
        Picture(
            f"{prefix}calibration",
            f"Calibration of {best}: a smooth curve of the observed share against the predicted probability, with a "
            f"95% band. Above the diagonal, the probabilities are too low.{few}",
            [each for each in curves if each],
        ),
        Picture(
            f"{prefix}risk_by_outcome",
            f"The probabilities that {best} gave to the cases of the class, and to the others.",
            [spread_figure(name, cases.simulated, each) for name, each in own.items() if name in cases.focus_classes],
        ),
    ]


def thresholds(run: Run) -> list[Block]:
    classes, cases = run.evidence.classes, run.cases
    others = {
        name: tables.operating_points({key: each for key, each in classes[name].items() if key in cases.focus_classes})
        for name in list(run.pooled)[1:]
    }
    caption = "The other approaches' operating points, by the same rules."
    strict = run.evidence.calibration.approaches[run.best].classes.get(cases.focus)
    notes = (
        [
            Text(
                "The saved thresholds come from the validation patients of all the folds, who are test patients in "
                "other folds. With each fold's threshold for specificity fixed on its own validation patients alone, "
                f"the sensitivity for '{cases.focus}' is {fixed(strict.sensitivity)} and the specificity "
                f"{fixed(strict.specificity)}.",
                "note",
            )
        ]
        if strict and run.crossed
        else []
    )
    return [
        *notes,
        *threshold_blocks("", run.pooled, classes[run.best], cases),
        Table("operating_points_others", caption, tables.stacked(others, "approach"), folded=True),
    ]


def _conformal(run: Run) -> list[Block]:
    coverage, found = run.evidence.calibration.coverage_aimed_at, run.evidence.calibration.approaches
    sets = {name: found[name].conformal for name in run.pooled}
    columns = {
        name: [each.coverage, each.mean_set_size, *(one.coverage for one in each.classes.values())]
        for name, each in sets.items()
    }
    rows = ["coverage", "mean set size", *(f"covers {leaf}" for leaf in run.cases.classes)]
    always = [leaf for leaf, one in sets[run.best].classes.items() if one.folds_always_in_set]
    rare = (
        f" These were always in the set in some or all folds, having fewer than {fewest_patients(coverage)} "
        f"calibration patients there: {', '.join(always)}."
    )
    caption = (
        f"Conformal sets that aim to hold the true class {coverage:.0%} of the time, for each "
        f"class.{rare * bool(always)}"
    )
    return [Table("conformal", caption, pd.DataFrame(columns, rows).reset_index(names="what is measured"), folded=True)]


def calibration(run: Run) -> list[Block]:
    cases, found = run.cases, run.evidence.calibration.approaches
    scores = {name: {key: found[name].classes[key] for key in cases.distinct_classes} for name in run.pooled}
    overlaid = [
        calibration_figure(
            short(name), cases.simulated, {key: each.of_class(*at) for key, each in run.pooled.items()}, cases.groups
        )
        for name, at in cases.focus_classes.items()
        if len(run.pooled) > 1
    ]
    keys = ["brier", "mean_predicted", "observed", "slope", "intercept"]
    caption = "Kaplan-Meier curves for each third of the predicted risk. A dot is that third's mean prediction."
    return [
        *calibration_blocks("", run.best, run.pooled[run.best], cases),
        *drawn(run.layout.plots / "evaluate", "kaplan_meier", caption),
        Picture(
            "reliability",
            f"Every approach's calibration curve. The band is that of {run.best}.",
            [each for each in overlaid if each],
            folded=True,
        ),
        Table(
            "calibration",
            "Each class against the rest. The ideal slope is 1 and the ideal intercept 0, and a lower Brier score "
            "is better.",
            tables.nested(scores, "approach", "class", keys),
            folded=len(scores) * len(cases.distinct_classes) > 10,
        ),
        *_conformal(run),
    ]
