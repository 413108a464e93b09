"""What the learners that are a single network share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extractor import Extractor
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.inputs import Inputs, KnownCases, Labelled
from cxrfusion.models.layers import Standardise
from cxrfusion.models.training import Examples, outputs
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.documents import SectionT
from cxrfusion.pipeline.runtime import seed_torch

_WIDTHS = "widths"


class NeuralLearner(Learner[SectionT]):
    network: nn.Module

    @abstractmethod
    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        """The network's arguments. The first is the film, as pixels or as features."""

    @abstractmethod
    def _build(self, widths: Sequence[int]) -> nn.Module:
        """A new network for arguments whose last dimensions are `widths`."""

    @abstractmethod
    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None: ...

    def leaf_log_probabilities(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(1)

    def trunk_columns(self, inputs: Inputs) -> list[tuple[Extractor, slice]]:
        """Each frozen trunk, and where its features stand in the network's first argument."""
        return [(each, slice(None)) for each in self.approach.extractors()[:1]]

    def _examples(self, cases: Labelled) -> Examples:
        return Examples(self.arrays(cases.inputs), cases.labels)

    def _fit(self, known: KnownCases) -> None:
        train = self._examples(known.train)
        self._widths = [array.shape[-1] for array in train.arrays]
        seed_torch(known.seed)
        self.network = self._build(self._widths)
        for layer in self.network.modules():
            if isinstance(layer, Standardise):
                layer.fit(train.arrays[0])
        self._train(known, train, self._examples(known.validation))

    def _probabilities(self, inputs: Inputs) -> Floats:
        return self.leaf_log_probabilities(outputs(self.network, self.arrays(inputs)).double()).exp().cpu().numpy()

    def state(self) -> State:
        state = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return state | {_WIDTHS: np.array(self._widths, np.int64)}

    def _restore(self, state: State) -> None:
        self._widths = state[_WIDTHS].tolist()
        self.network = self._build(self._widths)
        self.network.load_state_dict({name: torch.tensor(value) for name, value in state.items() if name != _WIDTHS})


def down_the_tree(logits: Tensor, tree: LabelTree) -> Tensor:
    """From every decision's logits, side by side, to the (cases, leaves) log probabilities."""
    total = logits.new_zeros(len(logits), len(tree.leaves))
    for decision, part in zip(
        tree.decisions, logits.split([len(each.branches) for each in tree.decisions], 1), strict=True
    ):
        branch = torch.from_numpy(decision.branch_of_leaf).to(logits.device)
        total = total + part.log_softmax(1)[:, branch] * (branch >= 0)
    return total
