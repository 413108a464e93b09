"""Figures that show films or single patients. They belong under data/, never in git."""

import numpy as np
from matplotlib.figure import Figure

from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Images
from cxrfusion.prepare.enhance import enhance
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.report.style import TILE, film_sheet, panels, short
from cxrfusion.synthesis.plan import Synthetic

ACROSS = 8


def spaced(rows: Ints, count: int = ACROSS) -> Ints:
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))] if len(rows) else rows


def contact_sheet(cases: Cases, films: Films) -> Figure:
    members = {name: cases.questions[question].labels == label for name, (question, label) in cases.classes.items()}
    members |= {cases.leaf_names[0]: cases.labels == 0}
    rows = {name: [films[row] for row in spaced(np.flatnonzero(own))] for name, own in members.items()}
    return film_sheet(f"Films as the models see them: {cases.title}", rows)


def synthetic_films(cases: Cases, fold: Fold, films: Films, made: Synthetic) -> Figure:
    assert made.films is not None
    rows = {}
    for label in np.unique(made.labels):
        real = films.take(spaced(fold.train[cases.labels[fold.train] == label], ACROSS // 2)).at(made.films.shape[1])
        drawn = made.films[spaced(np.flatnonzero(made.labels == label), ACROSS // 2)]
        blank = [np.full((TILE, TILE), 255, np.uint8)] * (ACROSS // 2 - len(real))
        rows[cases.leaf_names[label]] = [*real, *blank, *drawn]
    return film_sheet(f"Real films (left four) and CGAN films (right four): {cases.title}", rows)


def synthetic_rows(cases: Cases, fold: Fold, table: Imputed, made: Synthetic) -> Figure:
    assert made.rows is not None
    labels = np.unique(made.labels)
    title = f"Real and CTGAN rows, first two principal components: {cases.title}"
    figure, grid = panels(title, len(labels))
    for axes, label in zip(grid, labels, strict=True):
        real = table.completed[fold.train[cases.labels[fold.train] == label]]
        for name, marker, rows in (("real", "o", real), ("synthetic", "x", made.rows[made.labels == label])):
            points = np.pad(table.projection.components(rows[:500]), ((0, 0), (0, 1)))
            axes.scatter(points[:, 0], points[:, 1], 12, marker=marker, alpha=0.6, label=name)
        axes.set_title(short(cases.leaf_names[label]))
    grid[0].legend()
    return figure


def rib_suppression(cases: Cases, settings: Images, layout: Layout) -> Figure:
    """Drawn whether or not it is switched on, so that the user can judge it on her own films."""
    with np.load(layout.films) as originals, np.load(layout.masks) as masks:
        chosen = [(originals[str(row)], masks.get(str(row))) for row in spaced(np.arange(len(cases)), 6)]
    rows = {
        title: [enhance(film, mask, settings.model_copy(update={"suppress_ribs": on})).film for film, mask in chosen]
        for title, on in (("before", False), ("after", True))
    }
    return film_sheet(f"Rib suppression, which is {'on' if settings.suppress_ribs else 'off'}: {cases.title}", rows)


def sample_figures(cases: Cases, fold: Fold, settings: Images, layout: Layout) -> dict[str, Figure]:
    films, made = Films.load(layout.images), Synthetic.load(layout.synthetic, fold.key)
    figures = (
        {"films": contact_sheet(cases, films), "ribs": rib_suppression(cases, settings, layout)} if len(films) else {}
    )
    cases = cases.questions[fold.question]
    if made and made.films is not None:
        figures["synthetic_films"] = synthetic_films(cases, fold, films, made)
    if made and made.rows is not None:
        figures["synthetic_rows"] = synthetic_rows(cases, fold, Imputed.load(layout.imputed / fold.name), made)
    return figures
