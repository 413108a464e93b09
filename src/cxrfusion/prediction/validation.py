"""External validation: a saved model scored on labelled new patients."""

from collections import Counter
from typing import Any

import numpy as np

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.cases import FINDING, FOLLOWED
from cxrfusion.cohort.eligibility import drop_anonymous, keep_eligible
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.labels import labels_of
from cxrfusion.evaluation.bootstrap import replicates, with_intervals
from cxrfusion.evaluation.metrics import weighted_mean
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
    ledger = Ledger(assembly.ledger.rows.assign(position=np.arange(len(seen))))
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
    findings, frame = model.manifest.findings, labels_of(rows, model.tree.leaves)
    labels, own = frame[[FINDING + name for name in findings] or ["label"]].to_numpy().T, given[:, rows["position"]]
    everyone = Pooled.once(np.arange(len(rows)), labels, model.call(own), own, model.shares)
    pooled = everyone.labelled(frame[FOLLOWED].to_numpy() if FOLLOWED in frame else None)
    if not len(pooled.cases):
        return found | {"undefined": "no labelled new case is left to score"}
    groups = rows["group"].to_numpy()
    scores = with_intervals(pooled, groups, replicates(pooled, groups, _RESAMPLES, 0))
    covered = model.sets(own, coverage)[pooled.question, pooled.cases, pooled.labels]
    counts = (labels == 1).sum(axis=1) if findings else model.tree.counts(pooled.labels)
    areas = {name: pooled.asking(position).scores()["auroc"] for position, name in enumerate(findings)}
    return found | {
        "classes": dict(zip(findings or model.tree.leaves, counts.tolist(), strict=True)),
        **({"censored": len(rows) - len(pooled.cases)} if FOLLOWED in frame else {}),
        **Headline.of({name: each.value for name, each in scores.items()}).model_dump(),
        **({"auroc_by_finding": areas} if findings else {}),
        "intervals": {name: {"low": each.low, "high": each.high} for name, each in scores.items()},
        "conformal_coverage": weighted_mean(covered, pooled.weights),
    }
