"""What is measured of each fold's synthetic cases."""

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


class RowQuality(Copies):
    added: dict[str, int]  # by leaf
    quality: Number | None = None
    column_shapes: Number | None = None
    column_pair_trends: Number | None = None
    undefined: dict[str, str] | None = None


class Likeness(Record):
    ssim: Number
    psnr: Number  # dB


class FilmQuality(Copies, Likeness):
    films: int
    between_real_patients: Likeness


class ByFold(Record, Generic[T]):
    folds: dict[str, T]
