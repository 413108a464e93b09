"""The refit stage's figures."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import ALONE
from cxrfusion.evaluation.added_value import focus_in
from cxrfusion.evaluation.rivals import Rival
from cxrfusion.report.reliability import decision_figure
from cxrfusion.report.style import short


def rival_words(name: str) -> str:
    return f"the {name.replace('_', ' ')}" if name in ALONE.values() else name


def rival_figures(rivals: Mapping[str, Rival | str], best: str, cases: Cases) -> dict[str, Figure]:
    """Decision curves for the focus class, or the first finding. A score has a panel of its own, on its own cases."""
    name, panels = next(iter(cases.focus_classes)), dict[str, dict]()
    for title, rival in rivals.items():
        if isinstance(rival, Rival) and rival.own:
            ours, own = (each.of_class(0, focus_in(rival, cases)) for each in (rival.model, rival.own))
            heading = short(name) + f", on the cases with {short(title)}" * bool(rival.ranking)
            panels.setdefault(heading, {best: ours})[rival_words(title) + " (rival)" * (title == best)] = own
    return {
        f"rivals_{number:02}": decision_figure(heading, cases.simulated, pooled)
        for number, (heading, pooled) in enumerate(panels.items(), 1)
    }
