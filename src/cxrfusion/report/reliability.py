"""Figures of intervals, calibration and net benefit."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.censoring import repeated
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


def _shown(cases: Cases) -> dict[str, tuple[int, int]]:
    """Of two leaves, the other's curve would mirror that of the focus."""
    return cases.classes if cases.findings or len(cases.classes) > 2 else {cases.focus: cases.classes[cases.focus]}


def reliability_figure(pooled: dict[str, Pooled], cases: Cases) -> Figure:
    figure, grid = panels(f"Reliability of each class's probability: {cases.title}", len(pooled), 3, (3.5, 3))
    for axes, (approach, each) in zip(grid, pooled.items(), strict=True):
        for name, (question, label) in _shown(cases).items():
            own = each.asking(question)
            rows = repeated(own.weights, own.labels)
            positive = own.labels[rows] == label
            bins = int(np.clip(positive.sum() // _PER_BIN, 3, 10))
            observed, predicted = calibration_curve(
                positive, own.probabilities[rows, label], n_bins=bins, strategy="quantile"
            )
            axes.plot(predicted, observed, marker=".", linewidth=1, label=short(name, 16))
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=0.8)
        axes.set(title=approach, xlabel="predicted", ylabel="observed")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def decision_figure(pooled: dict[str, Pooled], cases: Cases) -> Figure:
    shown = _shown(cases)
    figure, grid = panels(
        f"Decision curves: {cases.title}", len(shown), 3, (3.6, 2.8) if cases.findings else (6.5, 3.6)
    )
    for axes, (name, (question, label)) in zip(grid, shown.items(), strict=True):
        for approach, each in pooled.items():
            own = each.asking(question)
            positive = own.labels == label
            axes.plot(THRESHOLDS, net_benefit(positive, own.probabilities[:, label], own.weights), label=approach)
        everyone = net_benefit(positive, np.ones(len(positive)), own.weights)
        axes.plot(THRESHOLDS, everyone, color="grey", linestyle="--", label="treat all")
        axes.axhline(0, color="grey", linestyle=":", label="treat none")
        limits = np.array([-0.15, 1.1]) * max(np.average(positive, weights=own.weights), 0.01)
        axes.set(title=short(name), xlabel="threshold probability", ylabel="net benefit", ylim=limits)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
    return figure
