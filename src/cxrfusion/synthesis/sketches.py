"""A first sketch of a film for a leaf and a table row, drawn from the variation among patients who look alike.

One Gaussian for a whole leaf blurs ribs that lie in different places. Among a few like chests they lie together.
"""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV

from cxrfusion.pipeline.arrays import Floats, Ints, Pixels

_FEWEST = 8  # patients; a rarer leaf borrows from the others, so that nobody makes up half of a sketch
_COMPONENTS, _FOR_LIKENESS = 48, 20
_LEAF = 10  # its scale among the conditions, so that its effect is shrunk less than a column's
_PENALTIES = np.logspace(1, 6, 11)


class Sketcher:
    """`films` is (cases, size, size); `rows` is (cases, components), possibly of none."""

    def __init__(self, films: Pixels, rows: Floats, labels: Ints, groups: Ints, neighbours: int, seed: int) -> None:
        self._films, self._labels, self._groups, self._neighbours = films, labels, groups, neighbours
        self._rng, self._leaves = np.random.default_rng(seed), labels.max() + 1
        self._conditions = self._condition(rows, labels)
        basis = PCA(min(_COMPONENTS, len(films) - 1), copy=False, svd_solver="randomized", iterated_power=2)
        scores = basis.set_params(random_state=seed).fit_transform(films.reshape(len(films), -1).astype(np.float32))
        regression = RidgeCV(_PENALTIES, alpha_per_target=True).fit(self._conditions, scores)
        self._effects = regression.coef_.reshape(scores.shape[1], -1).T  # (conditions, components)
        self._axes, self._places = basis.components_, scores[:, :_FOR_LIKENESS]
        # Rows are alike if they foretell like films, however weakly. That counts as much as the films' own likeness.
        foretelling = self._effects[self._leaves :]
        self._foretelling = foretelling * np.sqrt(
            self._places.var(0).sum() / ((rows @ foretelling).var(0).sum() + 1e-30)
        )
        self._foretold = rows @ self._foretelling

    def _condition(self, rows: Floats, labels: Ints) -> Floats:
        return np.hstack([np.eye(self._leaves)[labels] * _LEAF, rows])

    def _like_patients(self, row: Floats, label: int) -> Ints:
        """A film each of the patients who are most like this row, and look most like a random one of this leaf."""
        own = self._labels == label
        distances = np.square(self._places - self._places[self._rng.choice(np.flatnonzero(own))]).sum(axis=1)
        distances += np.square(self._foretold - row @ self._foretelling).sum(axis=1)
        order = np.lexsort([distances, ~own])
        order = order[~pd.Index(self._groups[order]).duplicated()]
        return order[: np.clip(round(own[order].sum() ** 0.5), _FEWEST, self._neighbours)]

    def _sketch(self, condition: Floats, label: int) -> Floats:
        chosen = self._like_patients(condition[self._leaves :], label)
        # Their mean, with each one's difference from it added or taken away. That keeps their covariance.
        signs = self._rng.permutation(np.resize([1.0, -1.0], len(chosen)))
        shares = 1 / len(chosen) + (signs - signs.mean()) / np.sqrt(len(chosen))
        lacking = (condition - shares @ self._conditions[chosen]) @ self._effects
        mixed = np.tensordot(shares.astype(np.float32), self._films[chosen], 1)
        return mixed + (lacking.astype(np.float32) @ self._axes).reshape(mixed.shape)

    def draw(self, rows: Floats, labels: Ints) -> Floats:
        """(rows, size, size) in [0, 1]."""
        return np.array(list(map(self._sketch, self._condition(rows, labels), labels))).clip(0, 255) / np.float32(255)
