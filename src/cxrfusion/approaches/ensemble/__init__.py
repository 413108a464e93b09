"""The feature-level ensemble (Ho and Gwak, "Feature-level ensemble approach for COVID-19 detection using chest
X-ray images"): handcrafted, radiomic and deep features side by side, under one of nine classifiers.

docs/ensemble.md lists the departures.
"""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np
from torch import nn

from cxrfusion.approaches.contract import State
from cxrfusion.approaches.ensemble.classifiers import Conventional
from cxrfusion.approaches.ensemble.words import count_words, fit_words
from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.layers import FilmEncoder, perceptron
from cxrfusion.approaches.neural import NeuralApproach
from cxrfusion.approaches.setup import Setup
from cxrfusion.approaches.training import Examples, cross_entropy, fit_network
from cxrfusion.core import parameters
from cxrfusion.core.arrays import Floats
from cxrfusion.features.extractor import Extractor
from cxrfusion.features.trunks import TrunkNetwork

_HANDCRAFTED = ["sift", "gist", "lbp", "hog", "glcm", "radiomics"]
_SELECTED = ["lbp", "hog", "glcm", "radiomics"]
_DEEP = ["resnet", "densenet"]
# The rows of the paper's Tables 3 to 8.
FEATURE_SETS = {name: [name] for name in _HANDCRAFTED} | {
    "handcrafted": _HANDCRAFTED,
    "selected handcrafted": _SELECTED,
    "deep": _DEEP,
    "all": _HANDCRAFTED + _DEEP,
    "selected": _SELECTED + _DEEP,
}
_WORDS = "words"


class Settings(parameters.Ensemble):
    whole_network: str | None = None  # set for a comparator: the network to fine-tune, in place of all features


class Ensemble(NeuralApproach[Settings]):
    settings_type = Settings
    needs_films = True

    @property
    def _conventional(self) -> bool:
        return self.settings.classifier != "nn"

    def networks(self) -> list[str]:
        if self.settings.whole_network:
            return [self.settings.whole_network]
        return [getattr(self.settings, name) for name in self.settings.features if name in _DEEP]

    def extractors(self) -> list[Extractor]:
        settings = self.settings
        return [
            Extractor(trunk=self.trunk(getattr(settings, name)), size=settings.size, equalise=True)
            if name in _DEEP
            else Extractor(output=name, size=settings.descriptor_size, equalise=True)
            for name in ([] if settings.whole_network else settings.features)
        ]

    def variants(self) -> dict[str, Setup]:
        settings = self.settings
        table = {
            f"{classifier} on {title}": self.setup.changed(classifier=classifier, features=features)
            for title, features in (FEATURE_SETS.items() if settings.full_table else ())
            for classifier in get_args(parameters.Classifier)
        }
        tuned = {
            f"fine-tuned {name}": self.setup.changed(
                classifier="nn", whole_network=getattr(settings, name), **settings.fine_tuning.model_dump()
            )
            for name in (_DEEP if settings.fine_tuned else ())
        }
        return table | tuned

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        if self.settings.whole_network:
            return [inputs.pixels(self.settings.size, equalise=True)]
        return [np.hstack(list(self._blocks(inputs).values()))]

    def _blocks(self, inputs: Inputs) -> dict[Extractor, np.ndarray]:
        parts = {each: inputs.features[each.key] for each in self.extractors()}
        return {each: count_words(part, self._words) if each.output == "sift" else part for each, part in parts.items()}

    def trunk_columns(self, inputs: Inputs) -> list[tuple[Extractor, slice]]:
        blocks = self._blocks(inputs)
        edges = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
        return [(each, slice(edges[index], edges[index + 1])) for index, each in enumerate(blocks) if each.trunk]

    def _build(self, widths: Sequence[int]) -> nn.Module:
        settings, leaves = self.settings, len(self.tree.leaves)
        if settings.whole_network:
            trunk = TrunkNetwork(self.trunk(settings.whole_network), settings.size, self.setup.weights)
            encoder = FilmEncoder(widths[0], trunk, settings.augmentation)
            return nn.Sequential(encoder, nn.Linear(encoder.width, leaves))
        return nn.Sequential(FilmEncoder(widths[0]), perceptron(widths[0], settings.layers, leaves))

    def _train(self, task: Task, train: Examples, validation: Examples) -> None:
        loss = partial(cross_entropy, size=len(self.tree.leaves), balanced=False)
        self.findings["loss"] = {"leaves": fit_network(self.network, train, validation, loss, self.settings)}

    def _fit(self, task: Task) -> None:
        sift = [task.train.inputs.features[each.key] for each in self.extractors() if each.output == "sift"]
        self._words = fit_words(sift[0], self.settings.visual_words, task.seed) if sift else np.empty(0)
        if self._conventional:
            matrix = self.arrays(task.train.inputs)[0]
            self._model = Conventional.fit(self.settings.classifier, matrix, task.train.labels, task.seed)
        else:
            super()._fit(task)

    def _probabilities(self, inputs: Inputs) -> Floats:
        return (
            self._model.probabilities(self.arrays(inputs)[0]) if self._conventional else super()._probabilities(inputs)
        )

    def state(self) -> State:
        return (self._model.state() if self._conventional else super().state()) | {_WORDS: self._words}

    def _restore(self, state: State) -> None:
        self._words = state[_WORDS]
        if self._conventional:
            self._model = Conventional.restore(state)
        else:
            super()._restore({name: array for name, array in state.items() if name != _WORDS})
