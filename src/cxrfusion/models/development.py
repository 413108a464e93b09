"""What a model keeps of the study that made it, for a validation to be held against."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.profile import Profile, described, one_case_each, with_age_and_sex
from cxrfusion.models.results import Results
from cxrfusion.models.thresholds import Thresholds
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.records import Record
from cxrfusion.pipeline.storage import read_json, write_json
from cxrfusion.prepare.folds import Fold

_FILE = "development.json"


def _thresholds(question: int, label: int, results: Results, cases: Cases, folds: list[Fold]) -> Thresholds:
    """From the validation patients of all the folds, so that no test prediction has a say."""
    labels = cases.questions[question].labels
    parts = [
        (labels[fold.validation] == label, each.validation[:, label], fold.weights(cases)[fold.validation])
        for fold, each in zip(folds, results.folds, strict=True)
        if fold.question == question
    ]
    return Thresholds.fit(*map(np.concatenate, zip(*parts, strict=True)))


class Development(Record):
    thresholds: dict[str, Thresholds]  # by class
    patients: dict[str, Profile]  # by column, from one case of each

    @classmethod
    def of(cls, results: Results, cases: Cases, folds: list[Fold], table: pd.DataFrame, known: Ints) -> Self:
        own = described(with_age_and_sex(cases, table).iloc[one_case_each(cases, known)])
        return cls(
            thresholds={name: _thresholds(*at, results, cases, folds) for name, at in cases.distinct_classes.items()},
            patients={name: Profile.of(cells) for name, cells in own.items()},
        )

    def profiles_among(self, cases: Cases, table: pd.DataFrame, rows: Ints) -> dict[str, Profile]:
        """Of other patients, in those of the same columns that they have."""
        own, columns = one_case_each(cases, rows), dict(cases.frame[["age", "sex"]].items()) | dict(table.items())
        return {name: each.among(columns[name].iloc[own]) for name, each in self.patients.items() if name in columns}

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A model from before 0.6.0 has neither part."""
        return cls(**read_json(folder / _FILE)) if (folder / _FILE).exists() else cls(thresholds={}, patients={})
