"""External validation: a saved model scored on labelled new patients."""

from collections import Counter
from typing import Any

import numpy as np

from cxrfusion.cohort.eligibility import keep_eligible
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.core.arrays import Bools, Floats
from cxrfusion.evaluation.bootstrap import replicates, with_intervals
from cxrfusion.evaluation.metrics import explained
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.prediction.intake import Intake
from cxrfusion.prediction.model import Model

_RESAMPLES = 1000


def validation_scores(model: Model, intake: Intake, given: Floats, seen: Bools, coverage: float) -> dict[str, Any]:
    """Rows are eligible as in training. A patient with a film that the model was trained on is not scored."""
    assert intake.target
    ledger = Ledger(intake.ledger.rows.assign(position=np.arange(len(given))))
    ledger.drop(
        ledger.rows["patient"].isin(ledger.rows.loc[seen, "patient"]), "patient with a film in the training data"
    )
    ledger.drop(
        ledger.rows["leaf"].notna() & ~ledger.rows["leaf"].isin(model.tree.leaves), "class that the model never saw"
    )
    if len(ledger.rows):
        keep_eligible(ledger, intake.target, intake.archive, model.manifest.ingest.duplicate_similarity)
    rows, excluded = ledger.rows, Counter(intake.ledger.counts()) + Counter(ledger.counts())
    found: dict[str, Any] = {"rows": len(intake.rows), "cases": len(rows), "excluded": dict(sorted(excluded.items()))}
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
        **explained({name: each["value"] for name, each in scores.items()}),
        "intervals": {name: {"low": each["low"], "high": each["high"]} for name, each in scores.items()},
        "conformal_coverage": float(model.reference.conformal.sets(own, coverage)[cases, labels].mean()),
    }
