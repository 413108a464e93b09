"""Aggregates from fitting one fold, for the report."""

from typing import Any

from pydantic import BaseModel, Field

from cxrfusion.pipeline.parameters import Modality
from cxrfusion.pipeline.records import Number, Record

FIRST_FIT_KEPT = "first_fit_kept"  # under `chosen`, if the second could not be calibrated


class Curve(Record):
    """The loss after each epoch."""

    train: list[Number]
    validation: list[Number]
    start: Number | None = None  # on the validation cases, if the network had learnt before these epochs


class MemberShare(Record):
    """How much of a blend's evidence comes from one of its members."""

    modality: Modality
    share: Number


class Place(Record):
    position: int  # among all the columns, from 1
    information: Number


class Ranking(Record):
    """The scores of the top N columns on inner folds, for each N in `sizes`, and where the table's columns stand."""

    sizes: list[int]
    auroc: list[Number]
    f1: list[Number]
    clinical: dict[str, Place]


class FitRecord(BaseModel):
    loss: dict[str, Curve] = Field(default_factory=dict)  # by decision
    chosen: dict[str, Any] = Field(default_factory=dict)  # what was settled within the training fold
    members: dict[str, MemberShare] = Field(default_factory=dict)
    ranking: Ranking | None = None
    equation: dict[str, Any] | None = None  # an `Equation`, whose module is too slow for the plan stage to import
