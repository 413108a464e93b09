"""Figures of the table as it was ingested."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.cohort.profile import pool_rare
from cxrfusion.cohort.tables.ticks import with_blank_levels
from cxrfusion.evaluation.characteristics import BLANK, cramers_v, fullest, pearson
from cxrfusion.pipeline.arrays import Bools
from cxrfusion.report.style import bars, panels, short

_MOST_BARS = 50
_MOST_CATEGORIES = 6


def _histograms(table: pd.DataFrame, classes: dict[str, Bools], title: str) -> Figure:
    figure, grid = panels(f"Distributions: {title}", table.shape[1], 6, (2.2, 1.6), layout=False)
    for axes, (heading, column) in zip(grid, table.items(), strict=True):
        sides = {name: column[rows].dropna() for name, rows in list(classes.items())[:2]}
        if column.dtype == object:
            levels = pool_rare(column).value_counts().index[:8].sort_values()
            for offset, (label, side) in zip((-0.2, 0.2), sides.items(), strict=True):
                shares = pool_rare(column)[side.index].value_counts(normalize=True).reindex(levels, fill_value=0)
                axes.bar(np.arange(len(levels)) + offset, shares, 0.4, label=label)
            axes.set_xticks(range(len(levels)), [short(level, 26 // len(levels)) for level in levels], fontsize=7)
        else:
            # The outer bins take in the extremes, which would otherwise squeeze everyone else into one.
            edges = np.histogram_bin_edges([], 20, tuple(column.quantile([0.01, 0.99])))
            if (column.dropna() % 1 == 0).all():  # whole numbers need whole bins, or some stay empty
                step = np.ceil(edges[1] - edges[0])
                edges = np.arange(np.floor(edges[0]) - 0.5, edges[-1] + step + 0.5, step)
            for label, side in sides.items():
                counts = np.histogram(side.clip(edges[0], edges[-1]), edges)[0]
                axes.stairs(counts / max(len(side), 1), edges, fill=True, alpha=0.55, label=label)
            axes.locator_params(axis="x", nbins=3)
        axes.set_title(short(heading, 26), fontsize=9)
        axes.set_yticks([])
    figure.legend(*grid[0].get_legend_handles_labels(), loc="upper right", ncols=1)
    return figure


def _heat_map(matrix: pd.DataFrame, title: str, lowest: float) -> Figure:
    side = 3 + 0.17 * len(matrix)
    figure, (axes,) = panels(title, size=(side + 1, side))
    figure.colorbar(axes.imshow(matrix, "RdBu_r" if lowest else "Blues", vmin=lowest, vmax=1), shrink=0.6)
    names = [short(name) for name in matrix.columns]
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    return figure


def exploration_figures(table: pd.DataFrame, classes: dict[str, Bools], title: str) -> dict[str, Figure]:
    """Those that the table allows: a cohort of films alone has none."""
    figures, table = {}, with_blank_levels(table, BLANK)
    missing = table.isna().mean().sort_values(ascending=False, kind="stable")
    if len(holes := missing[missing > 0]):
        shown = holes.iloc[np.unique(np.linspace(0, len(holes) - 1, _MOST_BARS).astype(int))]
        heading = f"Missing values ({len(shown)} of {len(holes)} columns with holes): {title}"
        figures["missingness"] = bars(heading, shown.to_dict(), "share of patients")
    drawn = pd.concat([fullest(table, True), fullest(table, False).iloc[:, :_MOST_CATEGORIES]], axis=1)
    if drawn.shape[1]:
        figures["histograms"] = _histograms(drawn, classes, title)
    if len(matrix := pearson(table)) > 1:
        figures["pearson"] = _heat_map(matrix, f"Pearson's r: {title}", -1)
    if len(matrix := cramers_v(table)) > 1:
        figures["cramers_v"] = _heat_map(matrix, f"Cramér's V: {title}", 0)
    return figures
