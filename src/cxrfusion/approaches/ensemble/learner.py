"""A network, or a conventional classifier, on the features side by side."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import nn

from cxrfusion.approaches.ensemble import Ensemble, Settings
from cxrfusion.approaches.ensemble.classifiers import Conventional
from cxrfusion.approaches.ensemble.reduction import select_radiomics
from cxrfusion.approaches.ensemble.words import count_words, fit_words
from cxrfusion.features.extractor import Extractor
from cxrfusion.models.contract import State
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.layers import FilmEncoder, perceptron
from cxrfusion.models.neural import NeuralLearner
from cxrfusion.models.training import Examples, cross_entropy
from cxrfusion.pipeline.arrays import Floats

_WORDS, _RADIOMICS = "words", "radiomics"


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
        return {each: self._reduced(each.output, inputs.features[each.key]) for each in self.approach.extractors()}

    def _reduced(self, output: str, features: np.ndarray) -> np.ndarray:
        if output == "sift":
            return count_words(features, self._reductions[_WORDS])
        return features[:, self._reductions[output]] if output in self._reductions else features

    def trunk_columns(self, inputs: Inputs) -> list[tuple[Extractor, slice]]:
        blocks = self._blocks(inputs)
        edges = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
        return [(each, slice(edges[index], edges[index + 1])) for index, each in enumerate(blocks) if each.trunk]

    def _build(self, widths: Sequence[int]) -> nn.Module:
        settings, leaves = self.settings, len(self.tree.leaves)
        if settings.whole_network:
            encoder = FilmEncoder(widths[0], self._trained_trunk(settings.size), settings.augmentation)
            return nn.Sequential(encoder, nn.Linear(encoder.width, leaves))
        return nn.Sequential(FilmEncoder(widths[0]), perceptron(widths[0], settings.layers, leaves))

    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None:
        loss = partial(cross_entropy, size=len(self.tree.leaves), balanced=False)
        self._learn("leaves", self.network, (train, validation), loss, self.settings)

    def _fit(self, known: KnownCases) -> None:
        settings, train = self.settings, known.train
        features = {each.output: train.inputs.features[each.key] for each in self.approach.extractors()}
        self._reductions: State = {}
        if "sift" in features:
            self._reductions[_WORDS] = fit_words(features["sift"], settings.visual_words, known.seed)
        if _RADIOMICS in features and settings.radiomic_correlation:
            self._reductions[_RADIOMICS] = select_radiomics(
                features[_RADIOMICS], train.labels, settings.radiomic_correlation
            )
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
        return (self._model.state() if self._conventional else super().state()) | self._reductions

    def _restore(self, state: State) -> None:
        self._reductions = {name: state[name] for name in (_WORDS, _RADIOMICS) if name in state}
        if self._conventional:
            self._model = Conventional.restore(state)
        else:
            super()._restore({name: array for name, array in state.items() if name not in self._reductions})
