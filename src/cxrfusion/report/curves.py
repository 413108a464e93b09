"""Confusion matrices, ROC curves and loss curves: as small tables for `dvc plots`, and drawn from those."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.breakdown import per_class
from cxrfusion.evaluation.metrics import confusion
from cxrfusion.evaluation.pooled import Pooled, pool, tested
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.storage import write_csv
from cxrfusion.prepare.folds import Fold
from cxrfusion.report.ranking import ranking_figures
from cxrfusion.report.style import panels, save_all, short
from cxrfusion.report.survival import survival_figure

# A fixed grid, so that no step of a curve in git is a single patient's score.
_RATES = np.linspace(0, 1, 51)
_COLUMNS = {
    "confusion": ["label", "predicted", "cases", "share"],
    "roc": ["fpr", "tpr"],
    "loss": ["step", "decision", "epoch", "train", "validation"],
}


def confusion_series(pooled: Pooled, cases: Cases) -> pd.DataFrame:
    """Counts are summed over repeats and findings, and weighted under a horizon; `share` is of the true class."""
    counts = confusion(pooled.labels, pooled.called, len(cases.tree.leaves), pooled.weights)
    pairs = pd.MultiIndex.from_product([cases.tree.leaves] * 2, names=["label", "predicted"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return pd.DataFrame(
        {"cases": counts.ravel().round().astype(int), "share": shares.ravel().round(4)}, pairs
    ).reset_index()


def roc_curves(pooled: Pooled, classes: dict[str, tuple[int, int]], rates: Floats = _RATES) -> pd.DataFrame:
    """The true positive rate of each class against the rest, indexed by the false positive rate."""
    curves = {}
    for name, at in classes.items():
        if len(np.unique((own := pooled.of_class(*at)).labels)) == 2:
            false, true, _ = roc_curve(own.labels, own.probabilities[:, 1], sample_weight=own.weights)
            curves[name] = np.interp(rates, false, true)
    return pd.DataFrame(curves, pd.Index(rates.round(3), name="fpr"), dtype=float)


def roc_series(pooled: Pooled, cases: Cases) -> pd.DataFrame:
    return roc_curves(pooled, cases.distinct_classes).mean(axis=1).round(4).rename("tpr").reset_index()


def loss_series(results: Results) -> pd.DataFrame:
    """The first fold's curves, one decision after another. Empty for an approach that has no epochs."""
    curves = results.folds[0].record.loss if results.folds else {}
    rows = [
        (name, epoch, train, validation)
        for name, curve in curves.items()
        for epoch, (train, validation) in enumerate(zip(curve.train, curve.validation, strict=True), 1)
    ]
    return pd.DataFrame([(step, *row) for step, row in enumerate(rows, 1)], columns=_COLUMNS["loss"]).round(4)


def draw_confusion(axes: Axes, pooled: Pooled, cases: Cases) -> None:
    series, size = confusion_series(pooled, cases), len(cases.tree.leaves)
    axes.imshow(series["share"].to_numpy().reshape(size, size), "Blues", vmin=0, vmax=1)
    for index, (count, share) in enumerate(zip(series["cases"], series["share"], strict=True)):
        axes.text(
            index % size,
            index // size,
            count,
            ha="center",
            va="center",
            color="w" if share > 0.55 else "k",
            size=8,
        )
    names = [short(leaf, 16) for leaf in cases.tree.leaves]
    axes.set_xticks(range(size), names, rotation=40, ha="right")
    axes.set_yticks(range(size), names)
    axes.set(xlabel="called", ylabel="true")


def draw_roc(axes: Axes, pooled: Pooled, cases: Cases) -> None:
    scores = per_class(pooled, cases)
    for leaf, curve in roc_curves(pooled, cases.distinct_classes).items():
        axes.plot([0, *curve.index], [0, *curve], label=f"{short(leaf, 16)} {scores[leaf].auroc:.2f}")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=0.8)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity")
    axes.legend(loc="lower right", title="AUROC", title_fontsize=8, labelspacing=0.2)


def by_approach(kind: str, pooled: dict[str, Pooled], cases: Cases) -> Figure:
    """`kind` is "confusion" or "roc"."""
    heading, draw = {"confusion": ("Confusion matrices", draw_confusion), "roc": ("ROC curves", draw_roc)}[kind]
    if kind == "confusion":
        heading += ", summed over the findings" if cases.findings else ", weighted for censoring" * bool(cases.horizon)
    figure, grid = panels(f"{heading}: {cases.title}", len(pooled), 3, (3.8, 3.6))
    for axes, (approach, each) in zip(grid, pooled.items(), strict=True):
        draw(axes, each, cases)
        axes.set_title(approach)
    return figure


def loss_figure(results: list[Results], title: str) -> Figure | None:
    curves = [(each, name) for each in results if each.folds for name in each.folds[0].record.loss]
    if not curves:
        return None
    figure, grid = panels(f"Loss by epoch, a line for each fold: {title}", len(curves), 3, (3.6, 2.3))
    for axes, (each, name) in zip(grid, curves, strict=True):
        for number, fold in enumerate(each.folds):
            curve = fold.record.loss[name]
            for part, colour, start in (("train", "C0", None), ("validation", "C1", curve.start)):
                values = np.array([start, *getattr(curve, part)], float)
                axes.plot(
                    values,
                    "-" if np.isfinite(values).sum() > 1 else "o",
                    color=colour,
                    linewidth=1,
                    label=None if number else part,
                )
        axes.set(title=f"{each.approach}: {short(name)}", xlabel="epoch")
        axes.locator_params(axis="x", integer=True, nbins=6)
    grid[0].legend()
    return figure


def curve_figures(results: list[Results], cases: Cases, folds: list[Fold]) -> dict[str, Figure]:
    pooled = {each.approach: pool(each, cases, folds) for each in results if not each.skipped}
    figures = {kind: by_approach(kind, pooled, cases) for kind in ("confusion", "roc") if pooled}
    for each in results:
        figures |= ranking_figures(each, cases.title)
    if pooled and cases.horizon:
        figures["kaplan_meier"] = survival_figure(
            {each.approach: tested(each, cases, folds) for each in results if not each.skipped}, cases
        )
    losses = loss_figure(results, cases.title)
    return figures | ({"loss": losses} if losses else {})


def write_curves(results: list[Results], cases: Cases, folds: list[Fold], folder: Path) -> None:
    series: dict[str, dict[str, pd.DataFrame]] = {"confusion": {}, "roc": {}, "loss": {}}
    for each in (each for each in results if not each.skipped):
        pooled = pool(each, cases, folds)
        series["confusion"][each.approach] = confusion_series(pooled, cases)
        series["roc"][each.approach] = roc_series(pooled, cases)
        series["loss"][each.approach] = loss_series(each)
    for name, parts in series.items():
        named = [part.assign(approach=approach, cohort=cases.title) for approach, part in parts.items() if len(part)]
        write_csv(folder / f"{name}.csv", pd.concat(named) if named else pd.DataFrame(columns=_COLUMNS[name]))
    save_all(curve_figures(results, cases, folds), folder / "evaluate")
