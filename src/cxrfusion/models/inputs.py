"""What an approach is given. Labels travel apart from inputs, so that prediction cannot see them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cxrfusion.cohort.censoring import repeated
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extractor import Extractor
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.imputed import Imputed


@dataclass(frozen=True)
class Inputs:
    """Some cases. What the approach did not ask for, or may not see, is None."""

    count: int
    films: Films | None = None
    features: dict[str, np.ndarray] = field(default_factory=dict)  # by Extractor.key
    table: pd.DataFrame | None = None  # as ingested, with its holes
    imputed: Imputed | None = None

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(
            len(rows),
            None if self.films is None else self.films.take(rows),
            {key: values[rows] for key, values in self.features.items()},
            None if self.table is None else self.table.iloc[rows],
            None if self.imputed is None else Imputed(self.imputed.projection, self.imputed.completed[rows]),
        )

    def plus(self, other: "Inputs") -> "Inputs":
        """`other` is more cases of the same cohort and fold."""
        imputed = self.imputed
        if imputed and other.imputed:
            imputed = replace(imputed, completed=np.concatenate([imputed.completed, other.imputed.completed]))
        return Inputs(
            len(self) + len(other),
            self.films.plus(other.films) if self.films and other.films else self.films,
            {key: np.concatenate([values, other.features[key]]) for key, values in self.features.items()},
            None if self.table is None else pd.concat([self.table, other.table]),
            imputed,
        )

    def extracted(self, extractors: list[Extractor]) -> Floats:
        """(cases, features) of these extractors, side by side."""
        return np.hstack([self._no_columns, *(self.features[each.key] for each in extractors)])

    def pixels(self, side: int, equalise: bool = False) -> np.ndarray:
        assert self.films is not None
        return self.films.at(side, equalise)

    @property
    def scaled(self) -> Floats:
        """(cases, columns): the table imputed, logged and standardised."""
        return self.imputed.projection.scaled(self.imputed.completed) if self.imputed else self._no_columns

    @property
    def components(self) -> Floats:
        """(cases, components): the same after PCA."""
        return self.imputed.projection.components(self.imputed.completed) if self.imputed else self._no_columns

    @property
    def _no_columns(self) -> Floats:
        return np.empty((self.count, 0), np.float32)


@dataclass(frozen=True)
class Labelled:
    inputs: Inputs
    labels: Ints
    groups: Ints  # for inner splits; a synthetic case has -1
    weights: Floats  # 1, or more for a case that also stands for censored ones
    others: Ints | None = None  # (cases, findings): the labels for the target's other findings

    def take(self, rows: Ints) -> "Labelled":
        others = None if self.others is None else self.others[rows]
        return Labelled(self.inputs.take(rows), self.labels[rows], self.groups[rows], self.weights[rows], others)

    def repeated(self) -> "Labelled":
        """Each case as often as its weight says."""
        if (self.weights == 1).all():
            return self
        rows = repeated(self.weights, self.labels)
        return replace(self.take(rows), weights=np.ones(len(rows)))


@dataclass(frozen=True)
class KnownCases:
    """All that one fit may learn from."""

    tree: LabelTree
    train: Labelled
    validation: Labelled
    seed: int
    synthetic: Labelled | None = None
    filmless: Labelled | None = None  # rows of other patients, who have values in the table but no film

    @property
    def shares(self) -> Floats:
        """The class mix of the real cases."""
        parts = [(each.labels, each.weights) for each in (self.train, self.validation)]
        return self.tree.shares(*map(np.concatenate, zip(*parts, strict=True)))

    def repeated(self) -> "KnownCases":
        return replace(self, train=self.train.repeated(), validation=self.validation.repeated())

    def undivided(self) -> "KnownCases":
        """With the validation cases among the training ones."""
        parts = self.train, self.validation
        arrays = (np.concatenate([getattr(each, key) for each in parts]) for key in ("labels", "groups", "weights"))
        train = Labelled(self.train.inputs.plus(self.validation.inputs), *arrays)
        return replace(self, train=train, validation=train.take(np.empty(0, int)))
