"""Figures that show what the models attend to. They show patients, so they belong under data/."""

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.prepare.films import Films
from cxrfusion.report.style import panels, short

_ACROSS = 6


def overlay(film: Pixels, attention: Floats) -> Pixels:
    """(side, side, 3): the film, warmer where the evidence is stronger."""
    strength = (attention / (attention.max() + 1e-30))[..., None]
    heat = colormaps["inferno"](0.3 + 0.7 * strength[..., 0])[..., :3] * 255
    return (film[..., None] * (1 - 0.6 * strength) + heat * 0.6 * strength).astype(np.uint8)


def as_jpeg(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def attention_figure(approach: str, rows: Ints, called: Ints, maps: Floats, cases: Cases, films: Films) -> Figure:
    title = f"Maps of {approach}, right calls above and wrong ones below: {cases.title}"
    figure, grid = panels(title, 2 * _ACROSS, _ACROSS, (1.6, 1.9))
    right = called == cases.labels[rows]
    for line, chosen in zip((grid[:_ACROSS], grid[_ACROSS:]), (right, ~right), strict=True):
        for axes, index in zip(line, np.flatnonzero(chosen), strict=False):
            axes.imshow(overlay(films[rows[index]], maps[index]))
            axes.contour(films.lungs()[rows[index]], [0.5], colors="#56B4E9", linewidths=0.6)
            true, call = (short(cases.leaf_names[each], 14) for each in (cases.labels[rows[index]], called[index]))
            axes.set_title(f"{true}\ncalled {call}", fontsize=8)
    for axes in grid:
        axes.set_axis_off()
    return figure
