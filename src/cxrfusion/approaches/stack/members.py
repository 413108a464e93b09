"""The models that are stacked. Each gives (cases, leaves) evidence, which is near zero where it knows nothing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cxrfusion.approaches.stack import Settings
from cxrfusion.approaches.stack.borrowing import amount_to_borrow
from cxrfusion.approaches.stack.ridge import Ridge, fit_ridge
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.models.contract import State
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.reasons import FILM
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.parameters import Modality


@dataclass(frozen=True)
class Lesson:
    """What a member learns from, beside its columns."""

    labels: Ints
    groups: Ints
    weights: Floats
    hints: Floats  # see `borrowing`
    shares: Floats
    seed: int


class Member(ABC):
    modality: ClassVar[Modality]
    votes: ClassVar[int] = 1  # among its modality's members, until the patients say otherwise

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.state: State = {}

    @abstractmethod
    def present(self, inputs: Inputs) -> Bools:
        """Which of these cases it has anything on."""

    @abstractmethod
    def matrix(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        """Fill `state`, and return each case's evidence from a fit without its group."""

    @abstractmethod
    def evidence(self, matrix: Floats) -> Floats: ...

    @abstractmethod
    def parts(self, matrix: Floats) -> dict[str, Floats]:
        """`evidence`, split by what it comes from."""


class Linear(Member):
    standardised: ClassVar[bool]

    @abstractmethod
    def _penalties(self) -> list[float]: ...

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        # A small change in a probability is a larger one in the log odds of a rare leaf.
        gain = 1 / np.sqrt(lesson.shares * len(lesson.shares))
        targets = np.eye(len(gain))[lesson.labels] * gain
        if lesson.hints.any():
            targets = np.column_stack([targets, lesson.hints])
        ridge, held_out = fit_ridge(
            matrix, targets, lesson.groups, self._penalties(), lesson.seed, self.standardised, lesson.weights
        )
        if lesson.hints.any():
            amount = amount_to_borrow(lesson.labels, held_out[:, 1] / gain[1], held_out[:, 2])
            mixing = np.vstack([np.eye(2), amount * gain * [-1, 1]])
            ridge, held_out = replace(ridge, weights=ridge.weights @ mixing), held_out @ mixing
        self.state |= vars(ridge)
        return held_out

    @property
    def _ridge(self) -> Ridge:
        return Ridge(self.state["mean"], self.state["scale"], self.state["weights"])

    def evidence(self, matrix: Floats) -> Floats:
        return self._ridge.scores(matrix)


class FilmMember(Linear):
    """Ridge regression on one frozen trunk's features."""

    modality = "image"
    standardised = True

    def __init__(self, settings: Settings, extractor: Extractor) -> None:
        super().__init__(settings)
        self._extractor = extractor

    def _penalties(self) -> list[float]:
        return [self.settings.film_penalty]

    def present(self, inputs: Inputs) -> Bools:
        return np.full(len(inputs), self._extractor.key in inputs.features)

    def matrix(self, inputs: Inputs) -> Floats:
        return inputs.features[self._extractor.key]

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        return {FILM: self.evidence(matrix)}

    def zones(self, matrix: Floats, weights: Weights) -> Floats:
        """(cases, zones, leaves). The features that are pooled over the whole film have no place, and are left out."""
        from cxrfusion.features.embed import zones_of

        places = zones_of(self._extractor, weights)
        return self._ridge.parts(matrix, places, places.max() + 1)
