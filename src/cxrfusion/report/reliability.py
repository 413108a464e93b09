"""Figures of one class against the rest: ROC curves, calibration, the spread of risk, and net benefit."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import THRESHOLDS, calibration_curve, net_benefit
from cxrfusion.evaluation.results import OperatingPoint
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.report.style import key_below, short, single

RATES = np.linspace(0, 1, 501)


def roc_figure(
    title: str, simulated: bool, curves: Mapping[str, Floats], points: Sequence[OperatingPoint] = ()
) -> Figure:
    """`curves` are sensitivities at RATES. The first is drawn boldest, and has the points."""
    figure, axes = single(title, simulated)
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot([0, *RATES], [0, *curve], label=name, linewidth=1 if number else 2, zorder=2 if number else 3)
    for point, marker in zip(points, "^so", strict=False):
        at = 1 - point.specificity.value, point.sensitivity.value
        axes.plot(*at, marker, color="k", markerfacecolor="w", zorder=4, label=f"threshold {point.threshold:g}")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=0.8)
    axes.set(xlabel="1 - specificity", ylabel="sensitivity")
    key_below(figure)
    return figure


def calibration_figure(title: str, simulated: bool, pooled: Mapping[str, Pooled], groups: Ints) -> Figure | None:
    """Of the second leaf. The first curve has its band. None if the class is too small for a curve."""
    curves = {name: curve for name, each in pooled.items() if len(curve := calibration_curve(each, groups))}
    if not curves:
        return None
    figure, axes = single(title, simulated)
    for name, curve in curves.items():
        axes.plot(curve["predicted"], curve["observed"], label=short(name, 22))
    first = next(iter(curves.values()))
    axes.fill_between(
        first["predicted"], first["low"], first["high"], color="C0", alpha=0.2, linewidth=0, label="95% band"
    )
    top = min(1.1 * max(each[["predicted", "observed"]].max(axis=None) for each in curves.values()), 1)
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=0.8, label="ideal")
    axes.set(xlabel="predicted probability", ylabel="observed share", xlim=(0, top), ylim=(0, top))
    key_below(figure, 3 if len(curves) == 1 else 2)
    return figure


def spread_figure(name: str, simulated: bool, pooled: Pooled) -> Figure:
    figure, axes = single(short(name), simulated, 2.4)
    given = pooled.probabilities[:, 1]
    edges = np.linspace(0, min(np.ceil(given.max() * 10) / 10, 1), 26)
    for side, label in enumerate(("the others", short(name, 20))):
        counts = np.histogram(given, edges, weights=pooled.weights * (pooled.labels == side))[0]
        axes.stairs(counts / max(counts.sum(), 1), edges, fill=True, alpha=0.55, label=label)
    axes.set(xlabel="predicted probability", ylabel="share of the group")
    key_below(figure)
    return figure


def decision_figure(title: str, simulated: bool, pooled: Mapping[str, Pooled]) -> Figure:
    """Of the second leaf. All have the same rows."""
    figure, axes = single(title, simulated, 3)
    first = next(iter(pooled.values()))
    positive, reach = first.labels == 1, 0.1
    for number, (name, each) in enumerate(pooled.items()):
        benefit = net_benefit(positive, each.probabilities[:, 1], each.weights)
        axes.plot(THRESHOLDS, benefit, label=short(name, 22), linewidth=1 if number else 2)
        reach = max(reach, THRESHOLDS[benefit > 0].max(initial=0) + 0.1)
    axes.plot(
        THRESHOLDS, net_benefit(positive, np.ones(len(positive)), first.weights), "--", color="grey", label="treat all"
    )
    axes.axhline(0, color="grey", linestyle=":", label="treat none")
    limits = np.array([-0.15, 1.1]) * max(np.average(positive, weights=first.weights), 0.01)
    axes.set(xlabel="threshold probability", ylabel="net benefit", xlim=(0, min(reach, 1)), ylim=limits)
    key_below(figure)
    return figure
