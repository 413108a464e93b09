"""Knowing again, by their values, the patients that a model learnt from. It keeps no ids."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from cxrfusion.cohort.tables.ticks import as_levels
from cxrfusion.pipeline.arrays import Bools, Ints

_BY_CHANCE = 0.001
_MARGIN = 3  # times the chance of a match, since another hospital's values may bunch more


def _digests(table: pd.DataFrame) -> Ints:
    numbers = np.nan_to_num(table.select_dtypes("number").to_numpy(np.float32, copy=True) + 0.0, nan=-np.inf)
    words = zip(*(as_levels(cells) for _, cells in table.select_dtypes(object).items()), [""] * len(table), strict=True)
    rows = (own.tobytes() + "\0".join(text).encode() for own, text in zip(numbers, words, strict=True))
    return np.frombuffer(b"".join(hashlib.sha256(row).digest()[:6] + b"\0\0" for row in rows), "<i8")


@dataclass(frozen=True)
class FamiliarRows:
    row_columns: np.ndarray  # their names
    row_digests: Ints
    row_patients: Ints  # how many had each
    row_source: Ints  # 0 for the training cohort, and then each recalibration's number

    @classmethod
    def fit(cls, table: pd.DataFrame, groups: Ints, source: int = 0) -> "FamiliarRows":
        patients = pd.Series(groups).groupby(_digests(table)).nunique()
        return cls(np.array(table.columns, str), patients.index.to_numpy(), patients.to_numpy(), np.array(source))

    def among(self, table: pd.DataFrame) -> Bools:
        """The rows that equal a training row, if more do than would by chance. Otherwise none."""
        digests, patients = _digests(table[self.row_columns]), self.row_patients
        # By Good and Turing, a stranger matches a row that one patient had as often as two patients shared a row.
        chance = _MARGIN * 2 * ((patients == 2).sum() + 0.1) / patients.sum()
        matches = np.isin(np.unique(digests), self.row_digests[patients == 1]).sum()
        is_overlap = stats.binom.sf(matches - 1, len(digests), min(chance, 1)) < _BY_CHANCE
        return np.isin(digests, self.row_digests) & is_overlap


def familiar_among(known: list[FamiliarRows], table: pd.DataFrame) -> Bools:
    """For each cohort that was learnt from, by the most columns that the table allows."""
    usable = sorted(
        (each for each in known if set(each.row_columns) <= set(table)), key=lambda each: len(each.row_columns)
    )
    widest = {int(each.row_source): each for each in usable}
    return np.any([np.zeros(len(table), bool), *(each.among(table) for each in widest.values())], axis=0)
