"""A saved model's predictions for labelled new patients, as cases that can be scored."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.cases import FINDING, Cases
from cxrfusion.cohort.eligibility import drop_anonymous, keep_eligible
from cxrfusion.cohort.frame import case_frame
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.columns import FeatureColumns
from cxrfusion.cohort.tables.faults import Fault
from cxrfusion.cohort.text import fold
from cxrfusion.evaluation.bootstrap import Resampling
from cxrfusion.evaluation.external import validation
from cxrfusion.evaluation.metrics import weighted_mean
from cxrfusion.evaluation.pooled import Pooled, labels_by_question
from cxrfusion.evaluation.results import Headline, Validation
from cxrfusion.models.familiar import familiar_among
from cxrfusion.models.manifest import Manifest
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.prediction.intake import Intake, as_in_training, features_of

SEEN_FILM, SEEN_VALUES = "patient with a film in the training data", "patient whose values are in the training data"


@dataclass(frozen=True)
class NewCases:
    model: SavedModel
    parameters: Parameters
    rows: int  # of the table
    excluded: dict[str, int]  # as in `Flow`
    left_out: pd.Series  # by line, why a row that got a prediction is not scored
    lines: pd.Index  # of the cases
    cases: Cases
    table: pd.DataFrame  # the model's columns, and any other training columns
    given: Floats  # (questions, cases, leaves)
    digests: list[str]  # of their films
    faults: list[Fault]  # in the columns of age, sex and scores, which are then left out

    def pooled(self, given: Floats) -> Pooled:
        """With the cases that have no label."""
        labels = labels_by_question(self.cases)
        return Pooled.once(np.arange(len(self.cases)), labels, self.model.call(given), given, self.model.shares)

    @property
    def resampling(self) -> Resampling:
        return Resampling(self.cases.groups, self.parameters.evaluation.resamples, self.parameters.seed)

    @cached_property
    def labelled(self) -> Pooled:
        return self.pooled(self.given).labelled(self.cases)

    @cached_property
    def validation(self) -> Validation:
        settings = self.parameters.evaluation, self.resampling
        return validation(self.pooled(self.given), self.cases, self.table, self.model.development, *settings)

    def scores(self, coverage: float) -> dict[str, Any]:
        """The file of scores that `predict` writes."""
        cases, pooled = self.cases, self.labelled
        found: dict[str, Any] = {
            "rows": self.rows,
            "cases": len(cases),
            "excluded": dict(sorted(self.excluded.items())),
        }
        if not len(pooled.cases):
            why = "was followed to the horizon" if len(cases) and cases.horizon else "is left to score"
            return found | {"undefined": f"no labelled new case {why}"}
        scores, by_class = self.validation.scores, self.validation.classes
        covered = self.model.sets(self.given, coverage)[pooled.question, pooled.cases, pooled.labels]
        areas = {name: by_class[name].auroc.value if name in by_class else np.nan for name in cases.findings}
        return found | {
            "classes": cases.counts,
            **({"censored": len(cases) - len(pooled.cases)} if cases.horizon else {}),
            **Headline.of({name: each.value for name, each in scores.items()}).model_dump(),
            **({"auroc_by_finding": areas} if areas else {}),
            "intervals": {name: {"low": each.low, "high": each.high} for name, each in scores.items()},
            "conformal_coverage": weighted_mean(covered, pooled.weights),
            "validation": self.validation.model_dump(),
        }


def _every_value(model: SavedModel, intake: Intake) -> pd.DataFrame:
    """With the training columns that the model does not use, where they can be read. They tell patients apart."""
    assembly, trained, lines = intake.assembly, Manifest.load(model.folder), intake.assembly.ledger.rows.index
    values = intake.reading.values.loc[lines]
    unused = [name for name in trained.columns if name not in values and assembly.table.has(name)]
    with suppress(InputError):
        features = features_of(trained, unused)
        columns = FeatureColumns(
            assembly.description.model_copy(update={"features": features}), trained.target, assembly.table
        )
        read = assembly.read(lines, columns, as_in_training(trained, ())).values
        values = values.join(read.set_axis([*features.numeric, *features.categorical], axis=1))
    return values


def _eligible(model: SavedModel, assembly: Assembly, values: pd.DataFrame, seen: Bools) -> Ledger:
    """As in training, but for the patients that the model has learnt from."""
    assert assembly.target
    ledger = Ledger(assembly.ledger.rows.assign(position=np.arange(len(seen)), group=0))
    patients = ledger.rows["patient"].map(fold)
    drop_anonymous(ledger)
    for why, rows in ((SEEN_FILM, seen), (SEEN_VALUES, familiar_among(model.reference.rows, values))):
        ledger.drop(patients.isin(patients[rows])[ledger.rows.index], why)
    ledger.drop(
        ledger.rows["leaf"].notna() & ~ledger.rows["leaf"].isin(model.tree.leaves), "class that the model never saw"
    )
    if len(ledger.rows):
        keep_eligible(ledger, assembly.target, assembly.archive, model.manifest.ingest.duplicate_similarity)
    return ledger


def new_cases(model: SavedModel, intake: Intake, given: Floats, digests: list[str], parameters: Parameters) -> NewCases:
    assembly, manifest = intake.assembly, model.manifest
    seen = np.isin(digests, model.reference.seen) if digests else np.zeros(given.shape[1], bool)
    values = _every_value(model, intake)
    ledger = _eligible(model, assembly, values, seen)
    rows, kept = ledger.rows, ledger.rows["position"].to_numpy()
    frame, faults = case_frame(assembly, rows, model.tree.leaves, intake.sides)
    findings = [FINDING + name for name in manifest.findings]  # in the model's order, whatever the description's
    frame = frame[[*frame.columns.drop(findings), *findings]]
    simulated = manifest.description.simulated or assembly.description.simulated
    description = assembly.description.model_copy(update={"simulated": simulated})
    return NewCases(
        model,
        parameters,
        len(assembly.rows),
        Counter(assembly.ledger.counts()) + Counter(ledger.counts()),
        ledger.exclusions.set_index("line")["reason"],
        rows.index,
        Cases("", manifest.target, description, model.tree, manifest.focus, frame),
        values.loc[rows.index].reset_index(drop=True),
        given[:, kept],
        [digests[at] for at in kept] if digests else [],
        faults,
    )
