"""Values with their intervals, one to a row."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from cxrfusion.evaluation.results import Span
from cxrfusion.report.style import short, single


def forest(
    title: str, simulated: bool, rows: Mapping[str, Span], label: str, mark: float | None = None, summary: bool = False
) -> Figure:
    """A dotted line stands at `mark`. With `summary`, the last row is that of the others, and sets no limits."""
    names = [textwrap.fill(short(name, 38), 20) for name in rows]
    figure, axes = single(title, simulated, 0.6 + 0.32 * len(rows))
    value, low, high = np.array([[each.value, each.low, each.high] for each in rows.values()], float).T
    places, own = np.arange(len(rows)), slice(len(rows) - summary)
    axes.hlines(places[own], low[own], high[own], linewidth=2)
    axes.plot(value[own], places[own], "o", color="k", markersize=4)
    if mark is not None:
        axes.axvline(mark, color="grey", linestyle=":", linewidth=1)
    if summary:
        axes.set_xlim(axes.get_xlim())
        axes.hlines(places[-1], low[-1], high[-1], "C1", linewidth=2)
        axes.plot(value[-1], places[-1], "D", color="C1")
    axes.set_yticks(places, names)
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)
    return figure
