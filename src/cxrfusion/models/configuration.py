"""Parameters resolved for one approach on one cohort. They go into the stamps of its two stages, so that a change
reruns only the approaches that it reaches."""

from typing import Any

from pydantic import Field

from cxrfusion.features.extractor import Extractor, Trunk, Weights
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import DecisionRule, Modality

TRUNKS = "trunks.json"  # among an approach's inputs: the trunks as they were pinned


class Configuration(Section):
    """One configuration of one approach. A model stores it."""

    approach: str
    modalities: list[Modality]
    settings: dict[str, Any]
    trunks: dict[str, Trunk] = Field(default_factory=dict)  # empty until the features stage has pinned them
    estimator: bool = False  # whether it is the user's own classifier
    # What only this process knows:
    weights: Weights = Field(default=Weights(), exclude=True)
    given: Any = Field(default=None, exclude=True)  # the classifier itself, if it was passed in Python
    trusted: bool = Field(default=False, exclude=True)  # whether a stored classifier may be of any class

    def changed(self, modalities: list[Modality] | None = None, **settings: Any) -> "Configuration":
        update = {"modalities": modalities or self.modalities, "settings": self.settings | settings}
        return self.model_copy(update=update)

    def each_modality_alone(self) -> dict[str, "Configuration"]:
        return {f"{each} alone": self.changed([each]) for each in self.modalities if len(self.modalities) > 1}


class ImputePlan(Section):
    is_wanted: bool  # by any approach that will run


class FeaturePlan(Section):
    """What the features stage gathers for an approach."""

    networks: dict[str, list[str]]  # the trunks to pin, each with its `weights_stamp`
    extractors: list[Extractor]
    imputed: bool
    weights: Weights


class TrainingPlan(Section):
    """What the train stage fits on every fold."""

    approach: str
    seed: int
    decision: DecisionRule
    skipped: str | None = None  # why the approach cannot run on this cohort
    sentence: str = ""  # for Methods
    weights: Weights = Weights()
    candidates: list[Configuration] = Field(default_factory=list)  # the validation patients choose one
    variants: dict[str, Configuration] = Field(default_factory=dict)

    @property
    def configurations(self) -> list[Configuration]:
        return [*self.candidates, *self.variants.values()]
