"""Figures of intervals, calibration and net benefit."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import THRESHOLDS, net_benefit
from cxrfusion.evaluation.results import Span
from cxrfusion.report.style import panels, short

_PER_BIN = 15  # cases of the leaf, at least, behind each point of a reliability curve


def interval_figure(intervals: dict[str, dict[str, Span]], title: str) -> Figure:
    shown = {"auroc": "AUROC", "balanced_accuracy": "balanced accuracy", "log_loss": "log loss (lower is better)"}
    figure, grid = panels(f"Scores with 95% intervals: {title}", 3, size=(3.3, 0.7 + 0.3 * len(intervals)))
    for axes, (metric, label) in zip(grid, shown.items(), strict=True):
        value, low, high = (
            np.array([getattr(each[metric], key) for each in intervals.values()], float)
            for key in ("value", "low", "high")
        )
        axes.hlines(range(len(value)), low, high, linewidth=2)
        axes.plot(value, range(len(value)), "o", color="k", markersize=4)
        axes.set_yticks(range(len(value)), list(intervals) if axes is grid[0] else [""] * len(value))
        axes.set(xlabel=label, ylim=(len(value) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=5)
    return figure


def reliability_figure(pooled: dict[str, Pooled], cases: Cases) -> Figure:
    leaves = cases.tree.leaves
    figure, grid = panels(f"Reliability of each leaf's probability: {cases.title}", len(pooled), 3, (3.5, 3))
    for axes, (approach, each) in zip(grid, pooled.items(), strict=True):
        for label in range(len(leaves)) if len(leaves) > 2 else [leaves.index(cases.focus)]:
            positive = each.labels == label
            bins = int(np.clip(positive.sum() // _PER_BIN, 3, 10))
            observed, predicted = calibration_curve(
                positive, each.probabilities[:, label], n_bins=bins, strategy="quantile"
            )
            axes.plot(predicted, observed, marker=".", linewidth=1, label=short(leaves[label], 16))
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=0.8)
        axes.set(title=approach, xlabel="predicted", ylabel="observed")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def decision_figure(pooled: dict[str, Pooled], cases: Cases) -> Figure:
    label = cases.tree.leaves.index(cases.focus)
    figure, (axes,) = panels(f"Decision curve for '{short(cases.focus)}': {cases.title}", size=(6.5, 3.6))
    for approach, each in pooled.items():
        positive = each.labels == label
        axes.plot(THRESHOLDS, net_benefit(positive, each.probabilities[:, label]), label=approach)
    axes.plot(
        THRESHOLDS, net_benefit(positive, np.ones(len(positive))), color="grey", linestyle="--", label="treat all"
    )
    axes.axhline(0, color="grey", linestyle=":", label="treat none")
    axes.set(
        xlabel="threshold probability", ylabel="net benefit", ylim=np.array([-0.15, 1.1]) * max(positive.mean(), 0.01)
    )
    figure.legend(loc="outside right center")
    return figure
