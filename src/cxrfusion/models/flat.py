"""For a classifier that takes one matrix: a frozen trunk's standardised features beside the prepared table."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from cxrfusion.features.extractor import Extractor
from cxrfusion.features.names import trunk_words
from cxrfusion.models.contract import Approach, Learner, State
from cxrfusion.models.standardiser import Standardiser
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.parameters import OneTrunk

if TYPE_CHECKING:
    from cxrfusion.models.inputs import Inputs, KnownCases

SettingsT = TypeVar("SettingsT", bound=OneTrunk)


class FlatApproach(Approach[SettingsT]):
    def extractors(self) -> list[Extractor]:
        return [Extractor(trunk=self.trunk(self.settings.backbone), size=self.settings.size)] * self.sees_films

    @property
    def seen(self) -> str:
        return self.what_it_sees(trunk_words(self.settings.backbone, self.settings.size))


class FlatLearner(Learner[SettingsT]):
    """A subclass adds to `_fit`, `state` and `_restore`."""

    def matrix(self, inputs: "Inputs") -> Floats:
        return np.hstack([self._scaler.apply(inputs.extracted(self.approach.extractors())), inputs.scaled], dtype=float)

    def _fit(self, known: "KnownCases") -> None:
        self._scaler = Standardiser.fit(known.train.inputs.extracted(self.approach.extractors()))

    def state(self) -> State:
        return vars(self._scaler)

    def _restore(self, state: State) -> None:
        self._scaler = Standardiser(state["mean"], state["scale"])
