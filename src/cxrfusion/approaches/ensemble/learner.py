"""A network, or a conventional classifier, on the features side by side."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import nn

from cxrfusion.approaches.ensemble import Ensemble, Settings
from cxrfusion.approaches.ensemble.classifiers import Conventional
from cxrfusion.approaches.ensemble.words import count_words, fit_words
from cxrfusion.features.extractor import Extractor
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.models.contract import State
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.layers import FilmEncoder, perceptron
from cxrfusion.models.neural import NeuralLearner
from cxrfusion.models.training import Examples, cross_entropy, fit_network
from cxrfusion.pipeline.arrays import Floats

_WORDS = "words"


class EnsembleLearner(NeuralLearner[Settings]):
    approach: Ensemble

    @property
    def _conventional(self) -> bool:
        return self.settings.classifier != "nn"

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        if self.settings.whole_network:
            return [inputs.pixels(self.settings.size, equalise=True)]
        return [np.hstack(list(self._blocks(inputs).values()))]

    def _blocks(self, inputs: Inputs) -> dict[Extractor, np.ndarray]:
        parts = {each: inputs.features[each.key] for each in self.approach.extractors()}
        return {each: count_words(part, self._words) if each.output == "sift" else part for each, part in parts.items()}

    def trunk_columns(self, inputs: Inputs) -> list[tuple[Extractor, slice]]:
        blocks = self._blocks(inputs)
        edges = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
        return [(each, slice(edges[index], edges[index + 1])) for index, each in enumerate(blocks) if each.trunk]

    def _build(self, widths: Sequence[int]) -> nn.Module:
        settings, leaves = self.settings, len(self.tree.leaves)
        if settings.whole_network:
            trunk = TrunkNetwork(
                self.approach.trunk(settings.whole_network), settings.size, self.approach.config.weights
            )
            encoder = FilmEncoder(widths[0], trunk, settings.augmentation)
            return nn.Sequential(encoder, nn.Linear(encoder.width, leaves))
        return nn.Sequential(FilmEncoder(widths[0]), perceptron(widths[0], settings.layers, leaves))

    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None:
        loss = partial(cross_entropy, size=len(self.tree.leaves), balanced=False)
        self.record.loss = {"leaves": fit_network(self.network, train, validation, loss, self.settings)}

    def _fit(self, known: KnownCases) -> None:
        sift = [known.train.inputs.features[each.key] for each in self.approach.extractors() if each.output == "sift"]
        self._words = fit_words(sift[0], self.settings.visual_words, known.seed) if sift else np.empty(0)
        if self._conventional:
            matrix = self.arrays(known.train.inputs)[0]
            self._model = Conventional.fit(self.settings.classifier, matrix, known.train.labels, known.seed)
        else:
            super()._fit(known)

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
