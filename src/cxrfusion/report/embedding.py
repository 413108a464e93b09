"""A t-SNE of whole-film features and of the lungs' radiomics."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import scale

from cxrfusion.cohort.cases import Cases
from cxrfusion.models.results import Results
from cxrfusion.report.style import panels, short

_MOST_CASES = 600


def tsne_figure(results: Results, folder: Path, cases: Cases, seed: int) -> Figure | None:
    """`folder` holds the features. No label is used to place the points."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(cases))[:_MOST_CASES])
    views = {
        "whole film": [key for key, output in results.shown.items() if output not in ("radiomics", "sift")],
        "lungs (radiomics)": [key for key, output in results.shown.items() if output == "radiomics"],
    }
    views = {title: own for title, own in views.items() if own}
    if not views:
        return None
    figure, grid = panels(f"t-SNE of {results.approach}'s features: {cases.title}", len(views), size=(4.6, 3.8))
    for axes, (title, own) in zip(grid, views.items(), strict=True):
        matrix = scale(np.hstack([np.load(folder / f"{key}.npy", mmap_mode="r")[rows] for key in own], dtype=float))
        reduced = PCA(min(30, *matrix.shape), random_state=seed).fit_transform(matrix)
        points = TSNE(perplexity=min(30, len(rows) / 4), max_iter=400, random_state=seed).fit_transform(reduced)
        for label, leaf in enumerate(cases.leaf_names):
            x, y = points[cases.labels[rows] == label].T
            axes.scatter(x, y, 10, marker="osD^vPX*"[label % 8], label=short(leaf))
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
    return figure
