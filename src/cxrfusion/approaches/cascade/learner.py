"""A small network for each decision."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.approaches.cascade import Cascade, Settings
from cxrfusion.approaches.cascade.autoencoder import select_pixels
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.trunks import Tap
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.layers import Augment, perceptron
from cxrfusion.models.neural import NeuralLearner, down_the_tree
from cxrfusion.models.training import Examples, cross_entropy
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.resample import smote


class _Step(nn.Module):
    """One convolution, one pooling and two dense layers."""

    def __init__(self, settings: Settings, branches: int) -> None:
        super().__init__()
        self.augment = Augment(settings.augmentation)
        self.kept = nn.Buffer(torch.ones(settings.size, settings.size))  # the pixels that feature selection keeps
        self.maps = nn.Sequential(
            nn.Conv2d(1, settings.filters, 3, padding=1), nn.MaxPool2d(settings.pool, ceil_mode=True), nn.ReLU(), Tap()
        )
        self.head = perceptron(settings.filters * (-(-settings.size // settings.pool)) ** 2, settings.layers, branches)
        self.to(memory_format=torch.channels_last)

    def forward(self, films: Tensor) -> Tensor:
        return self.head(self.maps((4 * self.augment(films) - 2) * self.kept).flatten(1))


class _Steps(nn.ModuleList):
    def forward(self, films: Tensor) -> Tensor:
        return torch.cat([step(films) for step in self], 1)


class CascadeLearner(NeuralLearner[Settings]):
    approach: Cascade
    network: _Steps

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        return [inputs.pixels(self.settings.size)]

    def _build(self, widths: Sequence[int]) -> _Steps:
        return _Steps(_Step(self.settings, len(decision.branches)) for decision in self.tree.decisions)

    def leaf_log_probabilities(self, logits: Tensor) -> Tensor:
        return down_the_tree(logits, self.tree)

    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None:
        settings = self.settings
        if settings.autoencoder_keeps:

            def learn(network: nn.Module) -> None:
                self._learn("pixels", network, (train, validation), lambda _: lambda errors, _: errors.mean(), settings)

            kept = select_pixels(train.arrays[0][0], settings.autoencoder_keeps, learn)
            for step in self.network:
                step.get_buffer("kept").copy_(kept)
        for decision, step in zip(self.tree.decisions, self.network, strict=True):
            by_branch = (Examples(each.arrays, decision.branch_of_leaf[each.labels]) for each in (train, validation))
            own, held = (each.where(each.labels >= 0) for each in by_branch)
            if settings.balance != "none":
                wanted = labels_to_add(LabelTree.of([[branch] for branch in decision.branches]), own.labels, None)
                made = smote(
                    own.arrays, own.labels, wanted, settings.neighbours, known.seed, settings.balance == "svm_smote"
                )
                own = own.plus(Examples(made, wanted))
            loss = partial(cross_entropy, size=len(decision.branches), balanced=settings.balance != "none")
            self._learn(decision.name, step, (own, held), loss, settings)
