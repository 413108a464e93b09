"""A model folder, opened. Nothing in one is code: it holds JSON, arrays, XGBoost models and skops files."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extract import stream
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.models.contract import Approach
from cxrfusion.models.development import Development
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.manifest import Manifest, Reference
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.errors import InputError, brief, suggestion
from cxrfusion.prepare.folds import EVERYONE, fit_key
from cxrfusion.prepare.tables import TableModel


@dataclass(frozen=True)
class SavedModel:
    """The predictor is the mean of its fold models, or its one fit on everyone."""

    folder: Path
    manifest: Manifest
    reference: Reference
    development: Development
    tree: LabelTree
    folds: list[tuple[list[FoldModel], TableModel | None]]  # a model for each finding, or one for the target
    weights: Weights
    _networks: dict[Extractor, object] = field(default_factory=dict)  # held, so that no call loads them again

    @classmethod
    def load(cls, folder: Path, weights: Weights, fold: str | None, trusted: bool) -> "SavedModel":
        try:
            manifest = Manifest.load(folder)
            if manifest.skipped:
                raise InputError(f"{folder} holds no model: '{manifest.approach}' was skipped, as {manifest.skipped}.")
            if fold is not None and fold not in manifest.folds:
                raise InputError(f"{folder} has no fold '{fold}'. {suggestion(str(fold), manifest.folds)}")
            tree = LabelTree.of(manifest.tree)
            folds = []
            for name in [fold] if fold else [EVERYONE] if manifest.on_everyone else manifest.folds:
                keys = [fit_key(name, finding) for finding in range(len(manifest.findings))] or [name]
                models = [FoldModel.load(folder / key, tree, weights, trusted) for key in keys]
                folds.append((models, TableModel.load(folder / name) if models[0].approach.takes_imputed else None))
            if manifest.on_everyone and not fold:
                manifest = manifest.narrowed([name for model in folds[0][0] for name in model.learner.coding.names])
            reference, development = Reference.load(folder, len(tree.leaves)), Development.load(folder)
            return cls(folder, manifest, reference, development, tree, folds, weights)
        except InputError:
            raise
        except Exception as error:  # each of the five file formats fails in its own way
            raise InputError(
                f"{folder} is damaged or incomplete ({brief(error)}). Copy the whole folder again."
            ) from error

    @property
    def approach(self) -> Approach:
        return self.folds[0][0][0].approach

    @property
    def _models(self) -> list[tuple[FoldModel, TableModel | None]]:
        return [(model, table) for models, table in self.folds for model in models]

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """For each column that some fold model uses, the levels that any of them knows. A number has none."""
        found: dict[str, list[str]] = {}
        for model, table in self._models if "table" in self.manifest.modalities else ():
            for column in (table.imputer.coding if table else model.learner.coding).columns:
                found[column.name] = sorted({*found.get(column.name, ()), *(column.levels or ())})
        return {name: found[name] for name in self.manifest.columns if name in found}

    def replaced(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each cell, whether some fold model takes it for an outlier and imputes it anew."""
        found = pd.DataFrame(False, table.index, table.columns)
        for imputer in (each.imputer for _, each in self.folds if each):
            found[imputer.coding.names] |= imputer.outliers(imputer.coding.encode(table))
        return found

    def with_features(self, inputs: Inputs, cache: Path | None) -> Inputs:
        if not inputs.films:
            return inputs
        needed = dict.fromkeys(
            each for model, _ in self._models for each in model.approach.extractors() if not each.view
        )
        features = {}
        for extractor in needed:
            if extractor.trunk and extractor not in self._networks:
                from cxrfusion.features.embed import frozen

                self._networks[extractor] = frozen(extractor.trunk, extractor.size, self.weights, extractor.output)
            each_film = stream(extractor, inputs.films, self.weights, cache, self._networks.get(extractor))
            features[extractor.key] = np.stack(list(each_film))
        return replace(inputs, features=features)

    def for_fold(self, index: int, inputs: Inputs) -> Inputs:
        table = self.folds[index][1]
        return replace(inputs, imputed=table.apply(inputs.table)) if table else inputs

    def probabilities(self, inputs: Inputs) -> Floats:
        """(questions, cases, leaves). `inputs` must have their features."""
        prepared = ((models, self.for_fold(index, inputs)) for index, (models, _) in enumerate(self.folds))
        given = np.mean([[model.probabilities(own) for model in models] for models, own in prepared], axis=0)
        for step in self.manifest.recalibrations:
            given = step.apply(given)
        return given

    def effects(self, inputs: Inputs, question: int) -> dict[str, Floats] | None:
        """The mean of the fold models' `Learner.effects`."""
        found: dict[str, Floats] = {}
        scale = np.prod([step.calibrations[question].slope for step in self.manifest.recalibrations]) / len(self.folds)
        for index, (models, _) in enumerate(self.folds):
            if (own := models[question].learner.effects(self.for_fold(index, inputs))) is None:
                return None
            found |= {name: found.get(name, 0) + scale * each for name, each in own.items()}
        return found

    @property
    def shares(self) -> Floats:
        """(questions, leaves)."""
        if steps := self.manifest.recalibrations:
            return np.array(steps[-1].shares)
        return np.mean([[model.shares for model in models] for models, _ in self.folds], axis=0)

    def call(self, probabilities: Floats) -> Ints:
        """(questions, cases)."""
        return self.tree.call_each(probabilities, self.shares, self.manifest.decision, self.approach.top_down)

    def sets(self, probabilities: Floats, coverage: float) -> Bools:
        """Like `probabilities`: whether each leaf is in each case's conformal set."""
        pairs = zip(self.reference.conformal, probabilities, strict=True)
        return np.array([conformal.sets(given, coverage) for conformal, given in pairs])
