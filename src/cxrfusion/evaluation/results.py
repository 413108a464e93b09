"""What evaluation hands to the report. Each is the shape of a file under metrics/, and holds aggregates only."""

import math
from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, Field

from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.records import DIGITS, Number, Record, read_metrics, write_metrics
from cxrfusion.pipeline.storage import write_json

_WHY_UNDEFINED = {
    "mcc": "every call, or every label, is the same class",
    "auroc": "the cases are all of one class",
    "precision": "the class was never called",
    "sensitivity": "no case is of this class",
    "specificity": "every case is of this class",
}


class Scores(Record):
    undefined: dict[str, str] | None = None  # the reason for each score that is NaN

    @classmethod
    def of(cls, found: Mapping[str, Any], **others: Any) -> Self:
        """From those of the scores that it has a field for. Of `others`, None is left out."""
        own = {name: value for name, value in found.items() if name in cls.model_fields}
        reasons = {name: _WHY_UNDEFINED.get(name, "there are no such cases") for name in own if math.isnan(own[name])}
        given = {name: value for name, value in (others | {"undefined": reasons or None}).items() if value is not None}
        return cls.model_validate(own | given)


class Calls(Scores):
    accuracy: Number
    balanced_accuracy: Number
    macro_f1: Number
    mcc: Number


class Headline(Calls):
    auroc: Number
    log_loss: Number


class Summary(Headline):
    simulated: bool | None = None


class Skipped(Scores):
    skipped: str
    simulated: bool | None = None


class CallScores(Calls):
    macro_precision: Number


class DecisionScores(Headline):
    macro_precision: Number


class ClassScores(Scores):
    """One class against the rest."""

    patients: int
    accuracy: Number
    sensitivity: Number
    specificity: Number
    precision: Number
    f1: Number
    mcc: Number
    auroc: Number
    caution: str | None = None


class ExternalScores(Headline):
    cases: int
    classes: dict[str, ClassScores]


class Contribution(Record):
    """A part of a blend: its share of the evidence and, unless it is the only one, its worth."""

    share: Number
    auroc_alone: Number | None = None
    log_loss_alone: Number | None = None
    auroc_lost_without: Number | None = None
    log_loss_rise_without: Number | None = None


class Details(Record):
    model_config = ConfigDict(extra="allow")  # for the two keys that are named after the focus class

    untrained_trunks: bool
    decisions: dict[str, DecisionScores]
    mean_of_decisions: DecisionScores
    classes: dict[str, ClassScores]
    folds: dict[str, Headline]
    chosen: dict[str, dict[str, Any]] | None = None
    variants: dict[str, Headline] | None = None
    contributions: dict[str, dict[str, Contribution]] | None = None  # of "members" and of "modalities"
    external: ExternalScores | None = None


class PairScores(Record):
    accuracy: Number
    auroc: Number


class Span(Record):
    value: Number
    low: Number
    high: Number


NO_SPAN = Span(value=math.nan, low=math.nan, high=math.nan)


class Intervals(Record):
    """By approach, then by score."""

    meaning: str = "95% intervals for the saved model's score on new patients of the same kind."
    out_of_fold: dict[str, dict[str, Span]]
    external: dict[str, dict[str, Span]]


class Comparison(Record):
    """The first's score less the second's. The interval is corrected like the p value."""

    first: str
    second: str
    difference: Number
    low: Number
    high: Number
    p: Number
    p_corrected: Number
    verdict: str
    undefined: str | None = None


class ReaderScores(Scores):
    cases: int
    scores: dict[str, CallScores]  # the reader's own, and each approach's on the same cases
    leaf: str = Field(alias="class")
    sensitivity: Number
    specificity: Number
    tests: list[Comparison] = Field(alias="mcnemar")


class Comparisons(Record):
    auroc: list[Comparison]
    log_loss: list[Comparison]
    readers: dict[str, ReaderScores]


class Verdict(Record):
    recommended: str | None
    reference: str | None
    better_than: list[str]
    worse_than: list[str]
    above_chance: bool
    others_above_chance: list[str]


def recommended(layout: Layout) -> str | None:
    return read_metrics(layout.metric("verdict"), Verdict).recommended


class LeafCalibration(Scores):
    brier: Number
    slope: Number
    intercept: Number
    mean_predicted: Number
    observed: Number  # under a horizon, Kaplan and Meier's
    sensitivity: Number
    specificity: Number


class LeafCoverage(Record):
    coverage: Number
    folds_always_in_set: int


class Coverage(Record):
    coverage: Number
    mean_set_size: Number
    classes: dict[str, LeafCoverage]


class Reliability(Record):
    brier: Number
    classes: dict[str, LeafCalibration]
    conformal: Coverage


class Calibrations(Record):
    specificity_aimed_at: float
    coverage_aimed_at: float
    approaches: dict[str, Reliability]


class SmallSubgroup(Record):
    patients: int
    classes_present: int
    undefined: str


class Subgroup(Scores):
    patients: int
    classes_present: int
    auroc: Number
    balanced_accuracy: Number
    log_loss: Number
    low: Number  # of the AUROC
    high: Number


ByLevel = dict[str, dict[str, Subgroup | SmallSubgroup]]  # by factor, then by its level


class Subgroups(Record):
    out_of_fold: dict[str, ByLevel]
    external: dict[str, ByLevel]


class OperatingPoint(Record):
    """A class is called at or above the threshold. Counts are means over repeats, and weighted under a horizon."""

    rule: str
    threshold: float
    true_positives: Number
    false_positives: Number
    false_negatives: Number
    true_negatives: Number
    sensitivity: Span
    specificity: Span
    ppv: Span
    npv: Span
    net_benefit: Span


class ClassEvidence(Record):
    """One class against the rest."""

    patients: int
    observed: Number  # its share
    auroc: Span
    auprc: Span
    calibration_slope: Span
    observed_over_expected: Span
    operating_points: list[OperatingPoint]
    undefined: str | None = None


class Transfer(Record):
    """How a model does on patients that it never saw. The slope and the ratio are the focus class's."""

    patients: int
    auroc: Span
    calibration_slope: Span
    observed_over_expected: Span


CALIBRATION = ("calibration_slope", "observed_over_expected")


class Validation(Transfer):
    cases: int
    scores: dict[str, Span]
    classes: dict[str, ClassEvidence]
    subgroups: ByLevel
    differences: dict[str, Number]  # by column, the standardised one from the training patients
    undefined: str | None = None


class Evidence(Record):
    """The evaluate stage's files, by name. The keys of each mapping are approaches."""

    summary: dict[str, Summary | Skipped]
    verdict: Verdict
    details: dict[str, Details]
    pairwise: dict[str, dict[str, PairScores]]
    intervals: Intervals
    comparisons: Comparisons
    calibration: Calibrations
    subgroups: Subgroups
    classes: dict[str, dict[str, ClassEvidence]]
    external: dict[str, Validation]

    def save(self, layout: Layout, simulated: bool) -> None:
        for name, content in self:
            if name == "summary":  # each approach is marked, since DVC shows every key as a metric
                write_json(layout.metric(name), content, DIGITS)
            else:
                write_metrics(layout.metric(name), content, simulated)

    @classmethod
    def load(cls, layout: Layout) -> Self:
        return cls.model_validate({name: read_metrics(layout.metric(name), dict) for name in cls.model_fields})


class Telltale(Record):
    """A value, or anything but it, whose patients are nearly all of one class."""

    column: str
    other_than: bool
    value: str
    leaf: str = Field(alias="class")
    patients: int
    of_class: int


class Check(Record):
    """One check of the audit. One that could not be made has only the first three fields."""

    auroc: Number
    flagged: bool
    undefined: str | None = None
    leaf: str | None = Field(default=None, validation_alias="class", serialization_alias="class")
    class_auroc: Number | None = None
    lower_bound: Number | None = None
    flagged_above: float | None = None
    column: str | None = None  # this and the next three are for single columns
    columns_flagged: list[str] | None = None
    columns_tried: int | None = None
    telltale_values: list[Telltale] | None = None
    message: str | None = None
    simulated: bool | None = None


class AttentionShares(Record):
    cases: int
    share_in_lungs_when_right: Number
    share_in_lungs_when_wrong: Number
    share_of_film_that_is_lung: Number


class Reliance(Record):
    """What one approach's models rely on."""

    grad_cam: AttentionShares | None = None
    log_loss_rise_by_column: dict[str, Number] | None = None
    auroc_drop_by_modality: dict[str, Number] | None = None
