"""External validation: a saved model scored on labelled new patients."""

from collections import Counter
from typing import Any

import numpy as np

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.eligibility import drop_anonymous, keep_eligible
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.evaluation.bootstrap import replicates, with_intervals
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import Headline
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.arrays import Bools, Floats

_RESAMPLES = 1000


def validation_scores(
    model: SavedModel, assembly: Assembly, given: Floats, seen: Bools, coverage: float
) -> dict[str, Any]:
    """Rows are eligible as in training. A patient with a film that the model was trained on is not scored."""
    assert assembly.target
    ledger = Ledger(assembly.ledger.rows.assign(position=np.arange(len(given))))
    ledger.drop(
        ledger.rows["patient"].isin(ledger.rows.loc[seen, "patient"]), "patient with a film in the training data"
    )
    ledger.drop(
        ledger.rows["leaf"].notna() & ~ledger.rows["leaf"].isin(model.tree.leaves), "class that the model never saw"
    )
    drop_anonymous(ledger)
    if len(ledger.rows):
        keep_eligible(ledger, assembly.target, assembly.archive, model.manifest.ingest.duplicate_similarity)
    rows, excluded = ledger.rows, Counter(assembly.ledger.counts()) + Counter(ledger.counts())
    found: dict[str, Any] = {"rows": len(assembly.rows), "cases": len(rows), "excluded": dict(sorted(excluded.items()))}
    if rows.empty:
        return found | {"undefined": "no labelled new case is left to score"}
    labels, own, cases = (
        rows["leaf"].map(model.tree.leaves.index).to_numpy(),
        given[rows["position"]],
        np.arange(len(rows)),
    )
    pooled = Pooled(cases, 0 * cases, 0 * cases, labels, model.call(own), own, np.tile(model.shares, (len(rows), 1)))
    groups = rows["group"].to_numpy()
    scores = with_intervals(pooled, groups, replicates(pooled, groups, _RESAMPLES, 0))
    return found | {
        "classes": dict(zip(model.tree.leaves, model.tree.counts(labels).tolist(), strict=True)),
        **Headline.of({name: each.value for name, each in scores.items()}).model_dump(),
        "intervals": {name: {"low": each.low, "high": each.high} for name, each in scores.items()},
        "conformal_coverage": float(model.reference.conformal.sets(own, coverage)[cases, labels].mean()),
    }
