"""The explain stage's figures, and the worst errors as the report shows them."""

import json

import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.explanation import Explanation
from cxrfusion.evaluation.mistakes import Mistake
from cxrfusion.models.reasons import as_shown
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import atomic
from cxrfusion.prepare.films import Films
from cxrfusion.report.attention import as_jpeg, attention_figure, overlay
from cxrfusion.report.embedding import tsne_figure


def explanation_figures(
    found: dict[str, Explanation], trained: Trained, layout: Layout, seed: int
) -> dict[str, Figure]:
    cases = trained.cases
    figures = {
        f"grad_cam_{name}": attention_figure(
            name, seen.cases, seen.called, seen.maps, cases.questions[0], Films.load(layout.images)
        )
        for name, each in found.items()
        if (seen := each.attention)
    }
    drawn = {each.approach: tsne_figure(each, layout.inputs / each.approach, cases, seed) for each in trained.ran}
    return figures | {f"tsne_{name}": figure for name, figure in drawn.items() if figure}


def save_mistakes(mistakes: list[Mistake], cases: Cases, layout: Layout) -> None:
    """With all that the report shows of each, so that it need not open a model."""
    films, table, rows = Films.load(layout.images), pd.read_parquet(layout.table), []
    for each in mistakes:
        film = films.plain()[each.case] if len(films) else None
        values = {name: as_shown(value) for name, value in table.iloc[each.case].dropna().items()}
        rows.append(
            cases.frame.loc[each.case, ["patient", "film"]].to_dict()
            | {key: getattr(each, key) for key in ("true", "called", "probability", "why")}
            | {"values": json.dumps(values), "picture": None if film is None else as_jpeg(film)}
            | {"map": None if film is None or each.map is None else as_jpeg(overlay(film, each.map))}
        )
    with atomic(layout.errors) as scratch:
        pd.DataFrame(rows).to_parquet(scratch)
