"""What every approach promises: fit, give leaf probabilities, and be stored as plain arrays."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, Self

import numpy as np

from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.setup import Setup
from cxrfusion.core.arrays import Floats
from cxrfusion.core.documents import SectionT
from cxrfusion.core.errors import InputError
from cxrfusion.core.parameters import Parameters
from cxrfusion.core.tree import LabelTree
from cxrfusion.features.extractor import Extractor, Trunk
from cxrfusion.prepare.coding import Coding

State = dict[str, np.ndarray]


class Approach(ABC, Generic[SectionT]):
    settings_type: type[SectionT]
    top_down: ClassVar[bool] = False  # whether a call is made one decision at a time
    needs_films: ClassVar[bool] = False
    imputes: ClassVar[bool] = True  # whether it takes the table from the impute stage
    tolerates_gaps: ClassVar[bool] = False  # whether it learns from, and scores, a patient without a film
    calibrated: ClassVar[bool] = False  # whether its probabilities already follow the real class mix
    tree: LabelTree
    coding: Coding  # set by an approach that reads the table without the impute stage

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.settings = self.settings_type.model_validate(setup.settings)
        self.sees_films, self.sees_table = "image" in setup.modalities, "table" in setup.modalities
        self.findings: dict[str, Any] = {}  # aggregates from fitting, such as loss curves

    @classmethod
    def settings_in(cls, parameters: Parameters, name: str) -> dict[str, Any]:
        return getattr(parameters, name).model_dump()

    def networks(self) -> list[str]:
        """The names of the trunks that it starts from. The plan pins their weights."""
        return []

    def trunk(self, name: str) -> Trunk:
        return self.setup.trunks[name]

    def extractors(self) -> list[Extractor]:
        """What it needs computed from each film beforehand."""
        return []

    def variants(self) -> dict[str, Setup]:
        """Its paper's other configurations. They are scored beside it, and never replace it."""
        return {}

    def fit(self, task: Task) -> Self:
        if not self.sees_films and not Coding.fit(task.train.inputs.table).columns:
            raise InputError("every feature column is empty or constant among the training patients.")
        self.tree = task.tree
        self._fit(task)
        return self

    def probabilities(self, inputs: Inputs) -> Floats:
        """(cases, leaves), each row summing to one. Unless `calibrated`, they are not yet so."""
        if not len(inputs):
            return np.empty((0, len(self.tree.leaves)))
        raw = self._probabilities(inputs).astype(float)
        if not np.isfinite(raw).all():
            name = self.setup.approach
            raise InputError(f"training of '{name}' diverged. Lower '{name}.learning_rate' in params.yaml.")
        raw = np.maximum(raw, 1e-12)
        return raw / raw.sum(axis=1, keepdims=True)

    def held_out(self, task: Task) -> Floats:
        """After `fit`: the validation cases' probabilities, from what did not train on them."""
        return self.probabilities(task.validation.inputs)

    def parts(self, inputs: Inputs) -> dict[str, Floats]:
        """After `fit`: the calibrated probabilities of its parts. They are scored like variants."""
        return {}

    def restore(self, tree: LabelTree, state: State) -> Self:
        self.tree = tree
        self._restore(state)
        return self

    @abstractmethod
    def state(self) -> State:
        """All that was fitted."""

    @abstractmethod
    def _restore(self, state: State) -> None: ...

    @abstractmethod
    def _fit(self, task: Task) -> None: ...

    @abstractmethod
    def _probabilities(self, inputs: Inputs) -> Floats: ...
