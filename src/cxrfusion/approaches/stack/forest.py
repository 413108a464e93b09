"""Extremely randomised trees (Geurts et al., Machine Learning 2006).

They are kept as plain arrays, which any release of scikit-learn can open, and along which a prediction is split.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cxrfusion.pipeline.arrays import Floats, Ints

_SMALLEST_TIP = 3  # cases
_MOST_TIPS = 2000  # beyond which tips grow instead, so that a saved model stays small
_FLOOR = 0.01  # added to a probability before its logarithm is taken


@dataclass(frozen=True)
class Forest:
    """The nodes of all its trees, one after another."""

    roots: Ints
    columns: Ints  # below zero at a tip
    thresholds: Floats
    children: Ints  # (nodes, 2)
    shares: Floats  # (nodes, leaves): the class mix of the training cases that reached it

    @classmethod
    def fit(cls, matrix: Floats, targets: Floats, weights: Floats, count: int, seed: int) -> "Forest":
        """`targets` is (cases, leaves), one-hot. Regression on it splits by Gini's index, and lets a leaf be absent."""
        from sklearn.ensemble import ExtraTreesRegressor

        tip = max(_SMALLEST_TIP, len(matrix) // _MOST_TIPS)
        model = ExtraTreesRegressor(count, min_samples_leaf=tip, max_features="sqrt", random_state=seed)
        trees = [each.tree_ for each in model.fit(matrix, targets, weights).estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            np.concatenate([tree.threshold for tree in trees], dtype=np.float32),
            (children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
            np.concatenate([tree.value[..., 0] for tree in trees], dtype=np.float32),
        )

    def _descend(self, matrix: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """For each depth: the cases that still meet a split, its column, and how it moves their probabilities."""
        cases, nodes = np.repeat(np.arange(len(matrix)), len(self.roots)), np.tile(self.roots, len(matrix))
        while (going := self.columns[nodes] >= 0).any():
            cases, above = cases[going], nodes[going]
            columns = self.columns[above]
            nodes = self.children[above, 1 * (matrix[cases, columns] > self.thresholds[above])]
            yield cases, columns, (self.shares[nodes] - self.shares[above]) / len(self.roots)

    def _slopes(self, moved: Floats) -> Floats:
        """What turns a change in probability into the change in its logarithm."""
        start = self.shares[0] + _FLOOR
        return np.divide(np.log1p(moved / start), moved, out=0 * moved + 1 / start, where=moved != 0)

    def evidence(self, matrix: Floats) -> Floats:
        """(cases, leaves): the logarithm of each leaf's probability over its share."""
        moved = np.zeros((len(matrix), self.shares.shape[1]))
        for cases, _, changes in self._descend(matrix):
            moved += np.column_stack([np.bincount(cases, each, len(matrix)) for each in changes.T])
        return moved * self._slopes(moved)

    def parts(self, matrix: Floats) -> Floats:
        """(columns, cases, leaves): `evidence`, split among the columns that its paths split on."""
        moved = np.zeros((*matrix.T.shape, self.shares.shape[1]))
        for cases, columns, changes in self._descend(matrix):
            np.add.at(moved, (columns, cases), changes)
        return moved * self._slopes(moved.sum(axis=0))
