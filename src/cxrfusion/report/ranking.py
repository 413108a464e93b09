"""For an approach that ranks its columns: F1 against the number kept, and where the clinical columns rank."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.models.results import Results
from cxrfusion.report.style import bars, panels

_MOST_BARS = 28


def ranking_figures(results: Results, title: str) -> dict[str, Figure]:
    """Empty for an approach that makes no such ranking."""
    rankings = [ranking for fold in results.folds if (ranking := fold.record.ranking)]
    if not rankings:
        return {}
    figure, grid = panels(
        f"{results.approach}: inner-fold scores of the top N columns, by fold: {title}", 2, size=(4, 2.8)
    )
    for axes, (key, label) in zip(grid, {"f1": "F1", "auroc": "AUROC, which chooses N"}.items(), strict=True):
        for ranking in rankings:
            scores, best = getattr(ranking, key), int(np.argmax(ranking.auroc))
            axes.plot(ranking.sizes, scores, "-", color="C0", marker=".", alpha=0.7)
            axes.plot(ranking.sizes[best], scores[best], "o", color="C1")
        axes.set(xlabel="N (the chosen one in orange)", ylabel=label, xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    figures = {f"{results.approach}_sweep": figure}
    if clinical := [{"name": name, **dict(place)} for each in rankings for name, place in each.clinical.items()]:
        mean = pd.DataFrame(clinical).groupby("name").mean().nlargest(_MOST_BARS, "information")
        values = {f"{row.Index[:30]} (#{row.position:.0f})": row.information for row in mean.itertuples()}
        heading = f"{results.approach}: clinical columns, with their mean place among all: {title}"
        figures[f"{results.approach}_ranking"] = bars(heading, values, "mutual information with the label (nats)")
    return figures
