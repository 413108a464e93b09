"""How every figure looks and is saved."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cxrfusion.pipeline.arrays import Pixels
from cxrfusion.pipeline.storage import atomic
from cxrfusion.prepare.films import resize

NARROW = 3.7  # inches
TILE = 128  # px of a film on a sheet

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")

_STYLE = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "figure.constrained_layout.h_pad": 0.08,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "cxrfusion",
    "text.parse_math": False,  # a dollar sign in a column's name is a dollar sign
}


def styled() -> AbstractContextManager[None]:
    """Figures are made and saved within this. A notebook's own style neither reaches them nor is changed."""
    return matplotlib.style.context(["default", _STYLE])


def panels(
    title: str, count: int = 1, columns: int = 4, size: tuple[float, float] = (3.2, 2.8), layout: bool = True
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `size` inches. Without `layout` the margins are fixed, which is quicker."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = size[0] * columns
    title = textwrap.fill(title, int(width / 0.088))
    height = size[1] * rows + 0.4 + 0.18 * title.count("\n")
    figure = Figure((width, height), layout="constrained" if layout else None)
    if not layout:
        figure.subplots_adjust(0.55 / width, 0.35 / height, 1 - 0.15 / width, 1 - 0.7 / height, 0.25, 0.55)
    figure.suptitle(title, y=None if layout else 1 - 0.1 / height)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def single(title: str, simulated: bool, height: float = 3.3) -> tuple[Figure, Axes]:
    """One panel, narrow enough for a phone and for a journal's column."""
    figure, (axes,) = panels(title + " (simulated)" * simulated, size=(NARROW, height))
    return figure, axes


def key_below(figure: Figure, columns: int = 2) -> None:
    """The figure grows by the room that its key takes."""
    lines = math.ceil(len(figure.axes[0].get_legend_handles_labels()[0]) / columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * lines)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def short(name: object, length: int = 28) -> str:
    text = str(name)
    return text if len(text) <= length else text[: length - 1] + "…"


def bars(title: str, values: dict[str, float], label: str, width: float = 6.5) -> Figure:
    """Horizontal bars, the first at the top."""
    figure, (axes,) = panels(title, size=(width, 0.7 + 0.19 * len(values)))
    axes.barh(np.arange(len(values)), list(values.values()))
    axes.set_yticks(np.arange(len(values)), [short(name, int(6.2 * width)) for name in values])
    axes.set(xlabel=label, ylim=(len(values) - 0.4, -0.6))
    return figure


def rendered(figure: Figure, kind: str, dpi: int = 110) -> bytes:
    """As `png` or `svg`. The same figure gives the same bytes."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # absent glyphs
        figure.savefig(file, format=kind, dpi=dpi, metadata={"Date": None} if kind == "svg" else {})
    figure.set_layout_engine("none")  # it is laid out now, and that is most of the work
    return file.getvalue()


def as_png(figure: Figure) -> bytes:
    """A single panel is fine enough to print."""
    return rendered(figure, "png", 300 if figure.get_figwidth() <= NARROW else 110)


def save(figure: Figure, path: Path) -> None:
    path.write_bytes(as_png(figure) if path.suffix == ".png" else rendered(figure, "svg"))


def save_all(figures: dict[str, Figure], folder: Path) -> None:
    """Each figure as PNG and as SVG."""
    with atomic(folder, folder=True) as scratch:
        if not figures:  # DVC warns of an empty folder
            (scratch / "none.txt").write_text("This run has nothing to draw here.\n")
        for name, figure in figures.items():
            save(figure, scratch / f"{name}.png")
            save(figure, scratch / f"{name}.svg")


def film_sheet(title: str, rows: Mapping[str, Sequence[Pixels]]) -> Figure:
    """A labelled row of films for each entry."""
    across = max(map(len, rows.values()))
    sheet = np.full((len(rows) * (TILE + 2), across * (TILE + 2)), 255, np.uint8)
    for row, films in enumerate(rows.values()):
        for column, film in enumerate(films):
            sheet[row * (TILE + 2) :, column * (TILE + 2) :][:TILE, :TILE] = resize(film, TILE)
    figure, (axes,) = panels(title, size=(1.4 + 1.1 * across, 1.1 * len(rows)))
    axes.imshow(sheet, "gray", vmin=0, vmax=255)
    axes.set_yticks((np.arange(len(rows)) + 0.5) * (TILE + 2), [short(name) for name in rows])
    axes.set(xticks=[], frame_on=False)
    return figure
