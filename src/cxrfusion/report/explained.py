"""The explain stage's figures."""

from matplotlib.figure import Figure

from cxrfusion.approaches.setup import load_needs
from cxrfusion.approaches.sources import gathered
from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.explanation import Explanation
from cxrfusion.prepare.films import Films
from cxrfusion.report.attention import attention_figure
from cxrfusion.report.embedding import tsne_figure


def explanation_figures(found: dict[str, Explanation], cases: Cases, seed: int) -> dict[str, Figure]:
    figures = {
        f"grad_cam_{name}": attention_figure(name, seen.cases, seen.called, seen.maps, cases, Films.load())
        for name, each in found.items()
        if (seen := each.attention)
    }
    if "ensemble" in found and (
        tsne := tsne_figure(load_needs("ensemble").extractors, gathered("ensemble"), cases, seed)
    ):
        figures["tsne"] = tsne
    return figures
