"""A target as a tree of labels. A label is the index of a leaf."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.parameters import DecisionRule

ROOT = "root"
UNKNOWN = -1  # the label of a case that is censored, or uncertain for a finding


@dataclass(frozen=True)
class Decision:
    """A node with two or more branches."""

    name: str
    branches: tuple[str, ...]
    branch_of_leaf: Ints  # (leaves,); -1 for a leaf that is not below this node
    parent: int | None  # the nearest decision above, as an index into LabelTree.decisions

    def branch_sums(self, per_leaf: Floats) -> Floats:
        """Add up (..., leaves) into (..., branches)."""
        return per_leaf @ (self.branch_of_leaf[:, None] == np.arange(len(self.branches)))

    def conditional(self, per_leaf: Floats) -> Floats:
        """The probability of each branch, given that the case reaches this node."""
        sums = self.branch_sums(per_leaf) + 1e-300
        return sums / sums.sum(-1, keepdims=True)

    def call(self, probabilities: Floats, shares: Floats, rule: DecisionRule) -> Ints:
        """The branch that each case takes. `shares` is the class mix of the training patients."""
        return _choose(self.branch_sums(probabilities), self.branch_sums(shares), rule)


def _choose(probabilities: Floats, shares: Floats, rule: DecisionRule) -> Ints:
    return (probabilities / shares if rule == "balanced" else probabilities).argmax(-1)


@dataclass(frozen=True)
class LabelTree:
    paths: tuple[tuple[str, ...], ...]  # for each leaf, the names from the top down to itself

    @classmethod
    def of(cls, paths: Collection[Collection[str]]) -> "LabelTree":
        return cls(tuple(tuple(path) for path in paths))

    @cached_property
    def leaves(self) -> tuple[str, ...]:
        return tuple(path[-1] for path in self.paths)

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        """Every decision, level by level from the top."""
        nodes = dict.fromkeys(path[:depth] for path in self.paths for depth in range(len(path)))
        found: dict[tuple[str, ...], Decision] = {}
        for node in sorted(nodes, key=len):
            steps = [path[len(node)] if path[: len(node)] == node else None for path in self.paths]
            branches = tuple(dict.fromkeys(step for step in steps if step is not None))
            if len(branches) > 1:
                above = [index for index, other in enumerate(found) if node[: len(other)] == other]
                taken = np.array([-1 if step is None else branches.index(step) for step in steps])
                found[node] = Decision(node[-1] if node else ROOT, branches, taken, max(above, default=None))
        return tuple(found.values())

    def keeping(self, leaves: Collection[str]) -> "LabelTree":
        return LabelTree(tuple(path for path in self.paths if path[-1] in leaves))

    def counts(self, labels: Ints) -> Ints:
        return np.bincount(labels, minlength=len(self.leaves))

    def shares(self, labels: Ints, weights: Floats | None = None) -> Floats:
        totals = np.bincount(labels, weights, len(self.leaves))
        return totals / totals.sum()

    def leaf_probabilities(self, conditionals: list[Floats]) -> Floats:
        """Multiply each decision's (cases, branches) probabilities down the tree, into (cases, leaves)."""
        result = np.ones((len(conditionals[0]), len(self.leaves)))
        for decision, conditional in zip(self.decisions, conditionals, strict=True):
            below = decision.branch_of_leaf >= 0
            result[:, below] *= conditional[:, decision.branch_of_leaf[below]]
        return result

    def balanced_shares(self) -> Floats:
        """The class mix under which every decision's branches are equally common."""
        even = [np.full((1, len(each.branches)), 1 / len(each.branches)) for each in self.decisions]
        return self.leaf_probabilities(list(even))[0]

    def call_each(self, probabilities: Floats, shares: Floats, rule: DecisionRule, top_down: bool) -> Ints:
        """`call`, with a first axis for the findings."""
        return np.array([self.call(*pair, rule, top_down) for pair in zip(probabilities, shares, strict=True)])

    def call(self, probabilities: Floats, shares: Floats, rule: DecisionRule, top_down: bool) -> Ints:
        """The leaf called for each case: over all leaves at once, or one decision after another."""
        if not top_down:
            return _choose(probabilities, shares, rule)
        taken = [np.eye(len(each.branches))[each.call(probabilities, shares, rule)] for each in self.decisions]
        return self.leaf_probabilities(taken).argmax(1)
