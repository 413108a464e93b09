"""Kaplan and Meier's curves for each third of the predicted risk."""

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.report.style import panels, short

_THIRDS = ("lowest", "middle", "highest")
_STEPS = 50  # a fixed grid, so that no step of a curve is a single patient's time


def survival_figure(tested: dict[str, Pooled], cases: Cases) -> Figure:
    """On the first repeat, with the censored cases."""
    assert cases.horizon and cases.followed is not None
    event, times = cases.focus_label, np.linspace(0, cases.horizon, _STEPS + 1)
    title = f"Kaplan\N{EN DASH}Meier curves by third of predicted risk: {cases.title}"
    figure, grid = panels(title, len(tested), 3, (4, 3.9))
    for axes, (approach, everyone) in zip(grid, tested.items(), strict=True):
        own = everyone.where(everyone.repeat == 0)
        risks = own.probabilities[:, event]
        third = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
        for number, name in reversed(list(enumerate(_THIRDS))):
            if (rows := third == number).sum() >= MIN_SHARED:
                sample = stats.CensoredData.right_censored(cases.followed[own.cases[rows]], own.labels[rows] != event)
                curve, mean = stats.ecdf(sample).cdf.evaluate(times), risks[rows].mean()
                label = f"{name} ({rows.sum():,} cases): predicted {mean:.2f}, observed {curve[-1]:.2f}"
                (line,) = axes.step(times, curve, where="post", label=label)
                axes.plot(times[-1], mean, "o", color=line.get_color(), clip_on=False)
        duration = cases.description.targets[cases.target].duration
        axes.set(title=approach, xlabel=short(duration), ylabel=f"share '{short(cases.focus, 20)}'", ylim=(0, 1))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return figure
