"""The explain stage's figures."""

from matplotlib.figure import Figure

from cxrfusion.evaluation.explanation import Explanation
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.layout import Layout
from cxrfusion.prepare.films import Films
from cxrfusion.report.attention import attention_figure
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
