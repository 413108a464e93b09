"""metrics/sites.json: each site scored by a model that never saw it, and their summary."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import LEVEL, Resampling
from cxrfusion.evaluation.external import transfer
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import NO_SPAN, Span, Transfer
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.records import Record

Scale = tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]  # to it, and back
_SCALES: dict[str, Scale] = {
    "auroc": (lambda area: logit(area.clip(0.001, 0.999)), expit),
    "calibration_slope": (np.asarray, np.asarray),
    "observed_over_expected": (np.log, np.exp),
}


class Sites(Record):
    sites: dict[str, Transfer]
    not_scored: dict[str, str]  # why, for each site that is large enough to be named
    other_sites: int
    summary: Transfer | None = None


def random_effects(values: Floats, variances: Floats) -> Floats:
    """DerSimonian and Laird's mean, with the ends of Hartung and Knapp's interval, never narrower than Student's."""
    weights, freedom = 1 / variances, len(values) - 1
    excess = weights @ (values - np.average(values, weights=weights)) ** 2 - freedom
    weights = 1 / (variances + max(excess, 0) / (weights.sum() - weights @ weights / weights.sum()))
    mean = np.average(values, weights=weights)
    error = np.sqrt(max(weights @ (values - mean) ** 2 / freedom, 1) / weights.sum())
    return mean + np.array([0, -1, 1]) * stats.t.isf((1 - LEVEL) / 2, freedom) * error


def _summary(spans: Sequence[Span], scale: Scale) -> Span:
    with np.errstate(divide="ignore", invalid="ignore"):
        values, low, high = scale[0](np.array([[each.value, each.low, each.high] for each in spans]).T)
        variances = ((high - low) / 2 / stats.norm.isf((1 - LEVEL) / 2)) ** 2
    usable = np.isfinite(values + variances) & (variances > 0)
    if usable.sum() < 2:
        return NO_SPAN
    value, lowest, highest = scale[1](random_effects(values[usable], variances[usable]))
    return Span(value=value, low=lowest, high=highest)


def by_site(tested: Mapping[str, Pooled | str], other_sites: int, cases: Cases, resampling: Resampling) -> Sites:
    """A text is why a site was not scored."""
    sites = {site: transfer(each, cases, resampling) for site, each in tested.items() if isinstance(each, Pooled)}
    found = Sites(
        sites=sites,
        not_scored={site: why for site, why in tested.items() if isinstance(why, str)},
        other_sites=other_sites,
    )
    if len(sites) < 2:
        return found
    spans = {key: _summary([getattr(each, key) for each in sites.values()], scale) for key, scale in _SCALES.items()}
    rows = np.concatenate([each.cases for each in tested.values() if isinstance(each, Pooled)])
    return found.model_copy(update={"summary": Transfer(patients=cases.patients(rows), **spans)})
