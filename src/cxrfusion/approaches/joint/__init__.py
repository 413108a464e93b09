"""Joint fusion (Khan et al., "Using a Deep Learning Model to Explore the Impact of Clinical Data on COVID-19
Diagnosis Using Chest X-ray"): a clinical network, an EfficientNet, and the two inputs fused.

The trunk is frozen unless `joint.fine_tune` is set. docs/joint.md lists the departures.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.layers import FilmEncoder, perceptron
from cxrfusion.approaches.neural import NeuralApproach
from cxrfusion.approaches.setup import Setup
from cxrfusion.approaches.training import Examples, cross_entropy, fit_network
from cxrfusion.core import parameters
from cxrfusion.features.extractor import Extractor
from cxrfusion.features.trunks import TrunkNetwork


class _Network(nn.Module):
    def __init__(self, encoder: FilmEncoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, films: Tensor, table: Tensor) -> Tensor:
        return self.head(torch.cat([self.encoder(films), table], 1))


class Joint(NeuralApproach[parameters.Joint]):
    settings_type = parameters.Joint

    @property
    def _fine_tunes(self) -> bool:
        return self.sees_films and self.settings.fine_tune

    def networks(self) -> list[str]:
        return [self.settings.backbone] if self.sees_films else []

    def extractors(self) -> list[Extractor]:
        if not self.sees_films or self._fine_tunes:
            return []
        settings = self.settings
        plain = Extractor(trunk=self.trunk(settings.backbone), size=settings.size)
        views = ({"augmentation": settings.augmentation, "view": view + 1} for view in range(settings.views))
        return [plain, *(plain.model_copy(update=each) for each in views)]

    def variants(self) -> dict[str, Setup]:
        return self.setup.each_modality_alone() if self.settings.alone else {}

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        table = inputs.scaled if self.sees_table else inputs.extracted([])
        if self._fine_tunes:
            return [inputs.pixels(self.settings.size), table]
        # New patients come without the augmented views, which only training uses.
        views = [inputs.features[each.key] for each in self.extractors() if each.key in inputs.features]
        return [np.stack(views, axis=1) if views else inputs.extracted([]), table]

    def _build(self, widths: Sequence[int]) -> nn.Module:
        settings, leaves = self.settings, len(self.tree.leaves)
        trunk = (
            TrunkNetwork(self.trunk(settings.backbone), settings.size, self.setup.weights) if self._fine_tunes else None
        )
        encoder = FilmEncoder(widths[0], trunk, settings.augmentation)
        width = encoder.width + widths[1]
        if not self.sees_films:
            head = perceptron(width, np.repeat(settings.clinical_blocks, 2).tolist(), leaves, settings.dropout, every=2)
        elif not self.sees_table:
            head = perceptron(width, settings.film_layers, leaves)
        else:  # the paper's 2576 and 1288 units are its fused vector's width, and half of it
            head = perceptron(width, [width, width // 2], leaves, settings.dropout)
        return _Network(encoder, head)

    def _train(self, task: Task, train: Examples, validation: Examples) -> None:
        schedule = self.settings
        if not self.sees_films:
            schedule = schedule.model_copy(update={"epochs": schedule.clinical_epochs})
        loss = partial(cross_entropy, size=len(self.tree.leaves), balanced=False)
        curve = fit_network(self.network, train, validation, loss, schedule, adamax=self.sees_films and self.sees_table)
        self.findings["loss"] = {"leaves": curve}
