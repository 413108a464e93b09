"""What is measured of each fold's synthetic cases."""

from statistics import fmean
from typing import Generic, TypeVar

from cxrfusion.pipeline.records import Number, Record

T = TypeVar("T")


class Copies(Record):
    """See `copy_check`. All are absent if nothing was made."""

    copies: int | None = None
    share_of_copies: Number | None = None
    share_of_unseen_patients_as_near: Number | None = None
    median_distance_synthetic: Number | None = None
    median_distance_unseen_patients: Number | None = None


class Utility(Record):
    """The AUROC on real patients of one fixed learner, trained on each kind of case alone."""

    synthetic_only: Number
    real_only: Number
    undefined: str | None = None

    @classmethod
    def mean(cls, folds: list["Utility"]) -> "Utility":
        if not (scored := [each for each in folds if not each.undefined]):
            return folds[0]
        return cls(
            synthetic_only=fmean(each.synthetic_only for each in scored),
            real_only=fmean(each.real_only for each in scored),
        )


class Agreement(Record):
    """See `measures.agreement`. 0.5 is none."""

    synthetic: Number
    real: Number


class Measured(Copies):
    utility: Utility | None = None
    undefined: dict[str, str] | None = None


class RowQuality(Measured):
    added: dict[str, int]  # by leaf
    quality: Number | None = None
    column_shapes: Number | None = None
    column_pair_trends: Number | None = None


class Likeness(Record):
    ssim: Number
    psnr: Number  # dB


class FilmQuality(Measured, Likeness):
    films: int
    kid: Number
    agreement: Agreement | None = None  # absent without a table, or without two unseen cases of a leaf
    between_real_patients: Likeness


class ByFold(Record, Generic[T]):
    utility: Utility | None = None  # the folds' mean
    folds: dict[str, T]
