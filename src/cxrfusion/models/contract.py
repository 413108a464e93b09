"""What every approach promises. An `Approach` says what it is and needs, and its `Learner` fits one fold.

The plan stage imports every approach on every run, so this module imports nothing slow.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self

import numpy as np

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extractor import Extractor, Trunk
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.fit_record import FitRecord
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.documents import SectionT, validate
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.parameters import Modality, Parameters

if TYPE_CHECKING:
    from cxrfusion.models.inputs import Inputs, KnownCases
    from cxrfusion.prepare.coding import Coding

State = dict[str, np.ndarray]
Changes = dict[str, Any]  # nested like params.yaml


class Approach(ABC, Generic[SectionT]):
    settings_type: type[SectionT]
    top_down: ClassVar[bool] = False  # whether a call is made one decision at a time
    confined_to: ClassVar[Modality | None] = None  # the one modality that it can see, and so needs
    refits_on_everyone: ClassVar[bool] = False  # whether the saved model is one more fit, and not the folds' mean
    imputes: ClassVar[bool] = True  # whether it takes the table from the impute stage
    tolerates_gaps: ClassVar[bool] = False  # whether it learns from, and scores, a patient without a film
    takes_weights: ClassVar[bool] = False  # if not, it is given each case as often as its weight says
    calibrated: ClassVar[bool] = False  # whether it learns from the whole fold and calibrates itself
    is_reference: ClassVar[bool] = False  # whether the verdict compares the others with it
    ablated_first: ClassVar[bool] = False  # whether `ablate` takes it, when it is listed and no other is named
    shows_features: ClassVar[bool] = False  # whether the report draws a t-SNE of its film features

    on_findings: ClassVar[str] = ""  # what its sentence for Methods adds when the target is several findings

    def __init__(self, config: Configuration) -> None:
        self.config = config
        self.settings = self.settings_type.model_validate(config.settings)
        self.sees_films, self.sees_table = "image" in config.modalities, "table" in config.modalities

    @classmethod
    def settings_in(cls, parameters: Parameters, name: str) -> dict[str, Any]:
        return validate(parameters.sections[name], cls.settings_type, "params.yaml", name).model_dump()

    @abstractmethod
    def learner(self) -> "Learner": ...

    @abstractmethod
    def describe(self, parameters: Parameters) -> str:
        """Its sentence for Methods, as it follows "NAME: " and without the full stop."""

    def extractors(self) -> list[Extractor]:
        """What it needs computed from each film beforehand."""
        return []

    def networks(self) -> list[str]:
        """The names of the trunks that it starts from. One that trains a trunk itself adds that one."""
        return [extractor.trunk.name for extractor in self.extractors() if extractor.trunk]

    def wants_synthetic_cases(self) -> bool:
        return False

    def variants(self) -> dict[str, Configuration]:
        """Its paper's other configurations. They are scored beside it, and never replace it."""
        return {}

    def ablations(self) -> dict[str, dict[str, Changes]]:
        """For each factor of its own that `ablate` can vary, the other levels by name."""
        return {}

    def fingerprint(self) -> object:
        """Stands for any code outside this package that its results depend on."""
        return None

    def stays_in_process(self) -> bool:
        """Whether it has code that a worker would lack, or have another version of."""
        return False

    def trunk(self, name: str) -> Trunk:
        return self.config.trunks.get(name) or Trunk.unpinned(name)

    def what_it_sees(self, film: str, table: str = "the table") -> str:
        return " and ".join([film] * self.sees_films + [table] * self.sees_table)

    @property
    def takes_imputed(self) -> bool:
        return self.imputes and self.sees_table


class Learner(ABC, Generic[SectionT]):
    """Fits, gives leaf probabilities, and is stored as plain arrays."""

    tree: LabelTree
    coding: "Coding"  # set by one that reads the table without the impute stage

    def __init__(self, approach: Approach[SectionT]) -> None:
        self.approach, self.settings = approach, approach.settings
        self.record = FitRecord()

    def fit(self, known: "KnownCases") -> Self:
        self.tree = known.tree
        self._fit(known if self.approach.takes_weights else known.repeated())
        return self

    def on_whole_fold(self, known: "KnownCases") -> "Learner":
        """After `fit`: a new fit that learns from the validation cases too. It finds what they settled in `record`."""
        again = self.approach.learner()
        again.record = self.record.model_copy(deep=True)
        return again.fit(known.undivided())

    def probabilities(self, inputs: "Inputs") -> Floats:
        """(cases, leaves), each row summing to one. Unless the approach is `calibrated`, they are not yet so."""
        return self._normalised(self._probabilities(inputs) if len(inputs) else np.empty((0, len(self.tree.leaves))))

    def with_parts(self, inputs: "Inputs") -> tuple[Floats, dict[str, Floats]]:
        """After `fit`: `probabilities`, and the calibrated ones of its parts, which are scored like variants."""
        whole, parts = self._with_parts(inputs)
        return self._normalised(whole), parts

    def _with_parts(self, inputs: "Inputs") -> tuple[Floats, dict[str, Floats]]:
        return self._probabilities(inputs), {}

    def _normalised(self, raw: Floats) -> Floats:
        if not np.isfinite(raw).all():
            raise InputError(f"training of '{self.approach.config.approach}' diverged. Lower its learning rate.")
        raw = np.maximum(raw.astype(float), 1e-12)
        return raw / raw.sum(axis=1, keepdims=True)

    def held_out(self, known: "KnownCases") -> Floats:
        """After `fit`: the validation cases' probabilities, from what did not train on them."""
        return self.probabilities(known.validation.inputs)

    def effects(self, inputs: "Inputs") -> dict[str, Floats] | None:
        """By column, and for `reasons.FILM`: how far it moves each case's (cases, leaves) log odds from a usual
        patient's. None if the method cannot say."""
        return None

    def zone_effects(self, inputs: "Inputs") -> Floats | None:
        """The same for the zones of a square grid on the film, row by row, as (cases, zones, leaves)."""
        return None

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
    def _fit(self, known: "KnownCases") -> None: ...

    @abstractmethod
    def _probabilities(self, inputs: "Inputs") -> Floats: ...
