"""What the learners that are a single network share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.block import LastBlock
from cxrfusion.features.extractor import FRONT, Extractor
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.inputs import Inputs, KnownCases, Labelled
from cxrfusion.models.layers import FilmEncoder, Standardise
from cxrfusion.models.training import Examples, Loss, fit_network, outputs
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.documents import SectionT
from cxrfusion.pipeline.parameters import BlockSchedule, Schedule
from cxrfusion.pipeline.runtime import seed_torch

_WIDTHS = "widths"


class NeuralLearner(Learner[SectionT]):
    network: nn.Module
    trains_block = False  # whether the trunk's last block is being trained just now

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
        return [(each, slice(None)) for each in self.approach.extractors()[:1] if each.output != FRONT]

    def _examples(self, cases: Labelled) -> Examples:
        return Examples(self.arrays(cases.inputs), cases.labels)

    def _balanced(self, known: KnownCases, train: Examples) -> Examples:
        """The real training cases, followed by any that are added."""
        return train

    def _trained_trunk(self, size: int) -> nn.Module | None:
        """What it trains of its one trunk: nothing, the last block or, if no features are stored, all."""
        stored = [each.output for each in self.approach.extractors()]
        if not self.approach.networks() or (stored and FRONT not in stored):
            return None
        kind = LastBlock if stored else TrunkNetwork
        return kind(self.approach.trunk(self.approach.networks()[0]), size, self.approach.config.weights)

    def _fit(self, known: KnownCases) -> None:
        real = self._examples(known.train)
        train, none = self._balanced(known, real), real.where(np.empty(0, int))
        validation = self._examples(known.validation) if len(known.validation.labels) else none
        self._widths = [array.shape[-1] for array in train.arrays]
        seed_torch(known.seed)
        self.network = self._build(self._widths)
        encoder = next((each for each in self.network.modules() if isinstance(each, FilmEncoder) and each.block), None)
        frozen = [_through(encoder.block, each) if encoder else each for each in (train, validation)]
        for layer in self.network.modules():
            if isinstance(layer, Standardise):
                layer.fit(frozen[0].arrays[0][: len(real.labels)])
        seed_torch(known.seed)  # building a trunk draws as many numbers as it has weights
        if encoder:  # the new layers learn first, since their random start would only spoil the block
            encoder.skips_block = True
            self._train(known, *frozen)
            encoder.skips_block, self.trains_block = False, True
        self._train(known, train, validation)

    def _learn(
        self,
        name: str,
        network: nn.Module,
        examples: Sequence[Examples],
        loss_for: Callable[[Ints], Loss],
        schedule: Schedule,
        adamax: bool = False,
    ) -> None:
        """`fit_network` on the training and validation `examples`, with its curve recorded under `name`."""
        if self.trains_block:
            assert isinstance(schedule, BlockSchedule)
            name, changes = f"{name}, with the last block", {"learning_rate": schedule.block_learning_rate}
            schedule = schedule.model_copy(update=changes | {"epochs": schedule.block_epochs})
        train, validation = examples
        earlier = self.record.loss.get(name)
        self.record.loss[name] = fit_network(
            network, train, validation, loss_for, schedule, adamax, earlier, self.trains_block
        )

    def _probabilities(self, inputs: Inputs) -> Floats:
        return self.leaf_log_probabilities(outputs(self.network, self.arrays(inputs)).double()).exp().cpu().numpy()

    def state(self) -> State:
        state = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return state | {_WIDTHS: np.array(self._widths, np.int64)}

    def _restore(self, state: State) -> None:
        self._widths = state[_WIDTHS].tolist()
        self.network = self._build(self._widths)
        self.network.load_state_dict({name: torch.tensor(value) for name, value in state.items() if name != _WIDTHS})


def _through(block: nn.Module | None, examples: Examples) -> Examples:
    """With the block's output in place of its input."""
    film, *others = examples.arrays
    if block and film.size:
        film = outputs(block, [film.reshape(-1, film.shape[-1])]).cpu().numpy().reshape(*film.shape[:-1], -1)
    return Examples([film, *others], examples.labels)


def down_the_tree(logits: Tensor, tree: LabelTree) -> Tensor:
    """From every decision's logits, side by side, to the (cases, leaves) log probabilities."""
    total = logits.new_zeros(len(logits), len(tree.leaves))
    for decision, part in zip(
        tree.decisions, logits.split([len(each.branches) for each in tree.decisions], 1), strict=True
    ):
        branch = torch.from_numpy(decision.branch_of_leaf).to(logits.device)
        total = total + part.log_softmax(1)[:, branch] * (branch >= 0)
    return total
