"""The folds that every approach shares, as later stages read them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.records import Record
from cxrfusion.pipeline.storage import read_json, write_json

if TYPE_CHECKING:
    from cxrfusion.cohort.cases import Cases

_PARTS = ("train", "validation", "test", "external", "filmless")
EVERYONE = "everyone"  # in place of a fold's name, for a fit on all who may be learnt from


def fit_key(fold: str, finding: int | None) -> str:
    return fold if finding is None else f"{fold}-finding{finding}"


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
    is_everyone: bool = False  # see `split.fold_on_everyone`
    # Set by `fits_of`:
    position: int = 0  # among the folds of all repeats
    finding: int | None = None
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, int))  # taken out of `train` and `validation`

    @property
    def name(self) -> str:
        return EVERYONE if self.is_everyone else f"repeat{self.repeat}-fold{self.fold}"

    @property
    def known(self) -> Ints:
        """The cases whose labels this fold's model may learn from."""
        return np.concatenate([self.train, self.validation])

    @property
    def key(self) -> str:
        """Names what was fitted to this fold's labels."""
        return fit_key(self.name, self.finding)

    @property
    def question(self) -> int:
        """Its position in `Cases.questions`."""
        return self.finding or 0

    def weights(self, cases: "Cases") -> Floats:
        """For every case, how much it counts in this fit. No test case has a say in that."""
        return cases.questions[self.question].weights(np.concatenate([self.known, self.unlabelled]))


def fits_of(cases: "Cases", folds: list[Fold]) -> list[Fold]:
    """Each fold once for each finding, or just once. A case without a label is still tested, but teaches nothing."""
    fits = []
    for position, fold in enumerate(folds):
        for number, question in enumerate(cases.questions):
            has_label = question.labels != UNKNOWN
            train, validation = (rows[has_label[rows]] for rows in (fold.train, fold.validation))
            finding, unlabelled = number if cases.findings else None, fold.known[~has_label[fold.known]]
            fits.append(
                replace(
                    fold, train=train, validation=validation, position=position, finding=finding, unlabelled=unlabelled
                )
            )
    return fits


def known_in(folds: list[Fold]) -> Ints:
    """The cases that some fold may learn from."""
    return np.unique(np.concatenate([rows for fold in folds for rows in (fold.known, fold.unlabelled)]))


class FoldSizes(Record):
    """metrics/split.json."""

    external_cases: int
    filmless_rows_for_training: int
    cases_left_out_as_also_seen_externally: int
    cases_in_no_part_of_the_first_fold: int
    folds: dict[str, dict[str, int]]  # the cases in each part


def save_folds(folds: list[Fold], path: Path) -> None:
    write_json(path, [{key: getattr(fold, key) for key in ("repeat", "fold", *_PARTS)} for fold in folds])


def load_folds(path: Path) -> list[Fold]:
    return [Fold(**each | {part: np.array(each[part], int) for part in _PARTS}) for each in read_json(path)]
