"""A model folder, opened. Nothing in one is code: it holds JSON, arrays, XGBoost models and skops files."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extract import extract
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.models.contract import Approach
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.manifest import Manifest, Reference
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.errors import InputError, brief, suggestion
from cxrfusion.prepare.tables import TableModel


@dataclass(frozen=True)
class SavedModel:
    """The predictor is the mean of its fold models."""

    manifest: Manifest
    reference: Reference
    tree: LabelTree
    folds: list[tuple[FoldModel, TableModel | None]]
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
            for place in (folder / name for name in ([fold] if fold else manifest.folds)):
                model = FoldModel.load(place, tree, weights, trusted)
                folds.append((model, TableModel.load(place) if model.approach.takes_imputed else None))
            return cls(manifest, Reference.load(folder), tree, folds, weights)
        except InputError:
            raise
        except Exception as error:  # each of the five file formats fails in its own way
            raise InputError(
                f"{folder} is damaged or incomplete ({brief(error)}). Copy the whole folder again."
            ) from error

    @property
    def approach(self) -> Approach:
        return self.folds[0][0].approach

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """For each column that some fold model uses, the levels that any of them knows. A number has none."""
        found: dict[str, list[str]] = {}
        for model, table in self.folds if "table" in self.manifest.modalities else ():
            for column in (table.imputer.coding if table else model.learner.coding).columns:
                found[column.name] = sorted({*found.get(column.name, ()), *(column.levels or ())})
        return {name: found[name] for name in self.manifest.columns if name in found}

    def replaced(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each cell, whether some fold model takes it for an outlier and imputes it anew."""
        found = pd.DataFrame(False, table.index, table.columns)
        for imputer in (each.imputer for _, each in self.folds if each):
            found[imputer.coding.names] |= imputer.outliers(imputer.coding.encode(table))
        return found

    def with_features(self, inputs: Inputs) -> Inputs:
        if not inputs.films:
            return inputs
        needed = dict.fromkeys(each for model, _ in self.folds for each in model.approach.extractors() if not each.view)
        features = {}
        for extractor in needed:
            if extractor.trunk and extractor not in self._networks:
                from cxrfusion.features.embed import frozen

                self._networks[extractor] = frozen(extractor.trunk, extractor.size, self.weights, extractor.output)
            features[extractor.key] = extract(extractor, inputs.films, self.weights, self._networks.get(extractor))
        return replace(inputs, features=features)

    def for_fold(self, index: int, inputs: Inputs) -> Inputs:
        table = self.folds[index][1]
        return replace(inputs, imputed=table.apply(inputs.table)) if table else inputs

    def probabilities(self, inputs: Inputs) -> Floats:
        """`inputs` must have their features."""
        return np.mean(
            [model.probabilities(self.for_fold(index, inputs)) for index, (model, _) in enumerate(self.folds)], axis=0
        )

    @property
    def shares(self) -> Floats:
        return np.mean([model.shares for model, _ in self.folds], axis=0)

    def call(self, probabilities: Floats) -> Ints:
        return self.tree.call(probabilities, self.shares, self.manifest.decision, self.approach.top_down)
