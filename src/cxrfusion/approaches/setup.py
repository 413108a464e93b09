"""Parameters resolved for one approach on one cohort. Stages read these small files, not params.yaml,
so that a change reruns only the approaches that it reaches."""

from pathlib import Path
from typing import Any

from pydantic import Field

from cxrfusion.core import paths
from cxrfusion.core.documents import Section
from cxrfusion.core.parameters import DecisionRule, Modality
from cxrfusion.core.storage import read_json
from cxrfusion.features.extractor import Extractor, Trunk


class Setup(Section):
    """One configuration of one approach."""

    approach: str
    modalities: list[Modality]
    settings: dict[str, Any]
    trunks: dict[str, Trunk] = Field(default_factory=dict)
    weights: str | None = None  # the user's folder of weights

    def changed(self, modalities: list[Modality] | None = None, **settings: Any) -> "Setup":
        update = {"modalities": modalities or self.modalities, "settings": self.settings | settings}
        return self.model_copy(update=update)

    def each_modality_alone(self) -> dict[str, "Setup"]:
        return {f"{each} alone": self.changed([each]) for each in self.modalities if len(self.modalities) > 1}


class Needs(Section):
    """What the features stage gathers for an approach."""

    extractors: list[Extractor] = Field(default_factory=list)
    imputed: bool = False
    weights: str | None = None


class Job(Section):
    """What the train stage fits on every fold."""

    approach: str
    seed: int
    decision: DecisionRule
    top_down: bool  # this and the next three are stated here, so that only the workers need import the approach
    radiomics: bool = False
    calibrated: bool = False
    imputed: bool = False
    skipped: str | None = None  # why the approach cannot run on this cohort
    candidates: list[Setup] = Field(default_factory=list)  # the validation patients choose one
    variants: dict[str, Setup] = Field(default_factory=dict)


def load_needs(approach: str, folder: Path = paths.PLAN) -> Needs:
    return Needs.model_validate(read_json(folder / approach / "features.json"))


def load_job(approach: str, folder: Path = paths.PLAN) -> Job:
    return Job.model_validate(read_json(folder / approach / "train.json"))
