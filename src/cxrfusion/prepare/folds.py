"""The folds that every approach shares, as later stages read them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.records import Record
from cxrfusion.pipeline.storage import read_json, write_json


@dataclass(frozen=True)
class Fold:
    """Case numbers. No group has cases in two of these parts."""

    repeat: int
    fold: int
    train: Ints  # all that imputers, GANs and networks are fitted on
    validation: Ints  # for early stopping and calibration
    test: Ints
    external: Ints  # the same in every fold
    filmless: Ints = field(default_factory=lambda: np.empty(0, int))  # the rows of `Cases.filmless` that may train

    @property
    def name(self) -> str:
        return f"repeat{self.repeat}-fold{self.fold}"

    @property
    def known(self) -> Ints:
        """The cases whose labels this fold's model may learn from."""
        return np.concatenate([self.train, self.validation])


class FoldSizes(Record):
    """metrics/split.json."""

    external_cases: int
    filmless_rows_for_training: int
    cases_left_out_as_also_seen_externally: int
    cases_in_no_part_of_the_first_fold: int
    folds: dict[str, dict[str, int]]  # the cases in each part


def save_folds(folds: list[Fold], path: Path) -> None:
    write_json(path, [asdict(fold) for fold in folds])


def load_folds(path: Path) -> list[Fold]:
    parts = ("train", "validation", "test", "external", "filmless")
    return [
        Fold(each["repeat"], each["fold"], *(np.array(each[part], int) for part in parts)) for each in read_json(path)
    ]
