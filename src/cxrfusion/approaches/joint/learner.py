"""The clinical network, the film's head and the fused network."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.approaches.joint import Joint, Settings
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.layers import FilmEncoder, perceptron
from cxrfusion.models.neural import NeuralLearner
from cxrfusion.models.training import Examples, cross_entropy


class _Network(nn.Module):
    def __init__(self, encoder: FilmEncoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, films: Tensor, table: Tensor) -> Tensor:
        return self.head(torch.cat([self.encoder(films), table], 1))


class JointLearner(NeuralLearner[Settings]):
    approach: Joint

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        table = inputs.scaled if self.approach.sees_table else inputs.extracted([])
        if self.approach.fine_tunes:
            return [inputs.pixels(self.settings.size), table]
        # New patients come without the augmented views, which only training uses.
        views = [inputs.features[each.key] for each in self.approach.extractors() if each.key in inputs.features]
        return [np.stack(views, axis=1) if views else inputs.extracted([]), table]

    def _build(self, widths: Sequence[int]) -> nn.Module:
        settings, leaves = self.settings, len(self.tree.leaves)
        encoder = FilmEncoder(widths[0], self._trained_trunk(settings.size), settings.augmentation)
        width = encoder.width + widths[1]
        if not self.approach.sees_films:
            head = perceptron(width, np.repeat(settings.clinical_blocks, 2).tolist(), leaves, settings.dropout, every=2)
        elif not self.approach.sees_table:
            head = perceptron(width, settings.film_layers, leaves)
        else:  # the paper's 2576 and 1288 units are its fused vector's width, and half of it
            head = perceptron(width, [width, width // 2], leaves, settings.dropout)
        return _Network(encoder, head)

    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None:
        schedule = self.settings
        if not self.approach.sees_films:
            schedule = schedule.model_copy(update={"epochs": schedule.clinical_epochs})
        loss = partial(cross_entropy, size=len(self.tree.leaves), balanced=False)
        is_fused = self.approach.sees_films and self.approach.sees_table
        self._learn("leaves", self.network, (train, validation), loss, schedule, adamax=is_fused)
