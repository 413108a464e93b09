"""The shape and allowed values of params.yaml. The values themselves are only in that file.

A key has a default here, or in an approach's settings, only if it is newer than some release. The default is then what
that release did, so that its saved models and its params.yaml mean what they meant.

Stamps leave this module out, so it must hold nothing that a stage computes with.
"""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic import NonNegativeFloat as NonNegative
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from cxrfusion.pipeline.documents import Section, read_document

T = TypeVar("T")


def _distinct(values: list[T]) -> list[T]:
    if len(set(values)) < len(values):
        raise ValueError("lists an entry twice")
    return values


def _lower_text(value: object) -> str:
    return str(value).lower()


Distinct = Annotated[list[T], AfterValidator(_distinct)]
Choices = Annotated[list[T], Field(min_length=1), AfterValidator(_distinct)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Side = Annotated[int, Field(ge=32, le=2048)]
BatchSize = Annotated[int, Field(ge=4)]
Modality = Literal["image", "table"]
DecisionRule = Literal["balanced", "likeliest"]


class Simulate(Section):
    seed: Seed
    patients: Annotated[int, Field(ge=60, le=200_000)]
    medications: Annotated[int, Field(ge=1, le=5000)]
    film_size: Annotated[int, Field(ge=64, le=4096)]
    shortcut: Literal["site", "background", "acquisition", "missingness", "single_feature"] | None
    timed_labs: bool = False


class Ingest(Section):
    max_side: Side
    duplicate_similarity: Annotated[float, Field(gt=0.5, le=1)]


class Split(Section):
    folds: Annotated[int, Field(ge=2)]
    repeats: Count
    holdout: Fraction | None
    test_from: date | None
    validation: Fraction
    external: list[str]
    train_sites: list[str]

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.holdout and self.test_from:
            raise ValueError("set holdout or test_from, not both")
        return self


class Impute(Section):
    method: Literal["xgboost", "random_forest"]
    trees: Count
    depth: Count
    learning_rate: Positive
    sparse_above: Fraction
    replace_outliers: bool
    outlier_iqr: Positive
    log: bool
    pca: bool


class Images(Section):
    size: Side
    crop: bool
    gamma: Positive
    contrast: Positive
    denoise: NonNegative
    suppress_ribs: bool
    contours: Literal["network", "threshold"] = "threshold"


class Synthesis(Section):
    method: Literal["gan", "smote", "oversample", "weights", "none"]
    max_ratio: Positive | None
    neighbours: Count


class Ctgan(Section):
    steps: Count
    batch_size: BatchSize
    pac: Count
    noise: Count
    width: Count
    modes: Count
    learning_rate: Positive
    generator: Literal["sketch", "paper"] = "paper"

    @model_validator(mode="after")
    def _pac_divides_batch(self) -> Self:
        if self.batch_size % self.pac:
            raise ValueError("batch_size must be a multiple of pac")
        return self


class Cgan(Section):
    size: Side
    steps: Count
    batch_size: BatchSize
    noise: Count
    width: Count
    dropout: Rate
    learning_rate: Positive
    beta1: Rate
    reconstruction: NonNegative
    generator: Literal["sketch", "paper"] = "paper"
    judge: str = "resnet18"
    neighbours: Annotated[int, Field(ge=8)] = 24


class Model(Section):
    backbone: str
    fine_tune: bool
    pretrained: Annotated[Literal["auto", "true", "false"], BeforeValidator(_lower_text)]
    weights: str | None


class Schedule(Section):
    """How long and how fast a network trains."""

    epochs: Count
    batch_size: BatchSize
    learning_rate: Positive
    weight_decay: NonNegative
    scheduler_patience: Count
    patience: Count


class BlockSchedule(Schedule):
    """After its layers have learnt from a frozen trunk, the network trains on with the trunk's last block."""

    block_epochs: Annotated[int, Field(ge=0)] = 0
    block_learning_rate: Positive = 0.0001


class Augmentation(Section):
    rotation: Annotated[float, Field(ge=0, le=180)]
    shift: Rate
    zoom: Rate
    shear: Annotated[float, Field(ge=0, lt=90)]
    brightness: Rate
    horizontal_flip: bool
    vertical_flip: bool


class OneTrunk(Section):
    backbone: str = "resnet18"
    size: Side = 128


class Estimator(OneTrunk):
    """One of the user's own scikit-learn classifiers."""

    kind: str = Field(alias="class")
    settings: dict[str, Any] | None = None


class Tuning(Section):
    trials: Annotated[int, Field(ge=0)]
    space: dict[str, dict[str, Annotated[list[Any], Field(min_length=1)]]]


class Evaluation(Section):
    resamples: Annotated[int, Field(ge=40)]
    specificity: Fraction
    sensitivity: Fraction = 0.9
    threshold: Annotated[float, Field(ge=0.0001, le=0.9999)] | None = None
    coverage: Fraction
    age_bands: Choices[Count]


class RefitSettings(Section):
    sites: Annotated[int, Field(ge=0)] = 12
    learning_curve: Distinct[Fraction] = Field(default=[0.125, 0.25, 0.5])


class Audit(Section):
    shortcut: Annotated[float, Field(ge=0.5, lt=1)]
    giveaway: Annotated[float, Field(ge=0.5, lt=1)]


class Parameters(Section):
    """The other keys at the top are the approaches' sections. Each approach checks its own."""

    model_config = ConfigDict(extra="allow")

    cohort: Name
    target: str | None
    approaches: Choices[str]
    modalities: Choices[Modality]
    decision: DecisionRule
    seed: Seed
    simulate: Simulate
    ingest: Ingest
    split: Split
    impute: Impute
    images: Images
    synthesis: Synthesis
    ctgan: Ctgan
    cgan: Cgan
    model: Model
    estimators: dict[Name, Estimator] = Field(default_factory=dict)
    tuning: Tuning
    evaluation: Evaluation
    refit: RefitSettings = RefitSettings()
    audit: Audit

    @property
    def sections(self) -> dict[str, Any]:
        return self.model_extra or {}


def load_parameters(path: Path) -> Parameters:
    return read_document(path, Parameters)
