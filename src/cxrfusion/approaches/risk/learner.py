"""Ranking the columns, choosing how many to keep, and boosting stumps on them."""

from typing import Any

import numpy as np
import xgboost
from sklearn.metrics import f1_score, roc_auc_score

from cxrfusion.approaches.risk import Risk, Settings
from cxrfusion.features.information import mutual_information
from cxrfusion.models.boosting import boost, boosted_probabilities
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.fit_record import Place, Ranking
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.split import inner_folds
from cxrfusion.synthesis.resample import oversample

_FIRST_N = 20


def sweep_sizes(columns: int, step: int | None) -> list[int]:
    """The values of N to try: every `step`, or else doubling from 20, and always all the columns."""
    sizes = range(step, columns, step) if step else (_FIRST_N * 2**power for power in range(columns.bit_length()))
    return [*(size for size in sizes if size * (1 if step else 1.25) < columns), columns]


class RiskLearner(Learner[Settings]):
    approach: Risk

    def _matrix(self, inputs: Inputs) -> Floats:
        """The clinical columns, then the film's. The paper codes a missing number as -1 and a missing category as 0."""
        coded = np.empty((len(inputs), 0)) if inputs.table is None else self.coding.encode(inputs.table)
        clinical, owners = self.coding.expand(coded[:, : len(self.coding.columns)])
        clinical = np.where(np.isnan(clinical), np.where(self.coding.numeric[owners], -1, 0), clinical)
        return np.hstack([clinical, inputs.extracted(self.approach.extractors())], dtype=np.float32)

    def _rank(self, matrix: Floats, labels: Ints, seed: int) -> tuple[Ints, Floats]:
        information = mutual_information(matrix, labels, seed)
        return np.argsort(-information, kind="stable"), information

    def _stumps(self, matrix: Floats, labels: Ints, seed: int) -> xgboost.Booster:
        counts, settings = self.tree.counts(labels), self.settings
        wanted = np.repeat(np.arange(len(counts)), np.where(counts > 0, counts.max() - counts, 0))
        # A row that oversampling draws again counts again, without being copied.
        repeats = 1.0 + np.bincount(oversample(labels, wanted, seed), minlength=len(labels))
        options = {"max_depth": settings.depth, "subsample": settings.subsample, "eta": settings.learning_rate}
        return boost(matrix, labels, len(counts), settings.trees, repeats, **options, max_bin=settings.bins, seed=seed)

    def _sweep(self, matrix: Floats, known: KnownCases) -> dict[str, list[Any]]:
        """Each N's scores on inner folds of the training patients. Every inner fold makes its own ranking."""
        labels, groups, sizes = known.train.labels, known.train.groups, sweep_sizes(matrix.shape[1], self.settings.step)
        given = np.zeros((len(sizes), len(labels), len(self.tree.leaves)))
        for held in inner_folds(labels, groups, self.settings.inner_folds, known.seed):
            order = self._rank(matrix[~held], labels[~held], known.seed)[0]
            for index, size in enumerate(sizes):
                model = self._stumps(matrix[np.ix_(~held, order[:size])], labels[~held], known.seed)
                given[index, held] = boosted_probabilities(model, matrix[np.ix_(held, order[:size])])
        truth, average = np.eye(given.shape[2])[labels], "macro" if given.shape[2] > 2 else "binary"
        return {
            "sizes": list(sizes),
            "auroc": [roc_auc_score(truth, each) for each in given],
            "f1": [f1_score(labels, each.argmax(1), average=average, zero_division=0) for each in given],
        }

    def _fit(self, known: KnownCases) -> None:
        inputs = known.train.inputs
        self.coding = Coding.fit(inputs.table) if self.approach.sees_table else Coding(columns=[])
        matrix = self._matrix(inputs)
        varying = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
        settled = self.record.ranking
        sweep = settled.model_dump(exclude={"clinical"}) if settled else self._sweep(matrix[:, varying], known)
        size = int(sweep["sizes"][np.argmax(sweep["auroc"])])
        order, information = self._rank(matrix[:, varying], known.train.labels, known.seed)
        self._columns = varying[order[:size]]
        self._model = self._stumps(matrix[:, self._columns], known.train.labels, known.seed)

        owners = self.coding.expand(np.empty((0, len(self.coding.columns))))[1]
        clinical: dict[str, Place] = {}
        for position, index in enumerate(order, 1):
            if varying[index] < len(owners):  # a category stands where its best level does
                name = self.coding.names[owners[varying[index]]]
                clinical.setdefault(name, Place(position=position, information=information[index]))
        kept = int((self._columns < len(owners)).sum())
        self.record.ranking = Ranking(**sweep, clinical=clinical)
        self.record.chosen |= {"clinical_kept": kept, "imaging_kept": size - kept}

    def _probabilities(self, inputs: Inputs) -> Floats:
        return boosted_probabilities(self._model, self._matrix(inputs)[:, self._columns])

    def state(self) -> State:
        coding = as_array(self.coding.model_dump_json().encode())
        return {"coding": coding, "columns": self._columns, "model": as_array(self._model.save_raw("json"))}

    def _restore(self, state: State) -> None:
        self.coding, self._columns = Coding.model_validate_json(state["coding"].tobytes()), state["columns"]
        self._model = xgboost.Booster(model_file=bytearray(state["model"]))
