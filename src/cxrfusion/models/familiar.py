"""Knowing again, by their values, the patients that a model learnt from. It keeps no ids.

A second export may round a column, recode it or leave it empty. So besides a digest of each whole row, there are
digests of some of its columns, which take a number only to the nearest eighth of the patients.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from cxrfusion.cohort.tables.ticks import as_levels
from cxrfusion.pipeline.arrays import Bools, Floats, Ints

_BY_CHANCE = 0.001
_MARGIN = 3  # times the chance of a match, since another hospital's values may bunch more
_BANDS, _BINS = 16, 8


def _edges(cells: pd.Series) -> Floats:
    """Each is midway between two values, so that rounding seldom takes a value across."""
    if cells.dtype == object or not cells.count():
        return np.zeros(_BINS - 1)
    distinct = np.append(np.unique(cells.dropna()), np.inf)
    at = np.searchsorted(distinct, np.quantile(cells.dropna(), np.arange(1, _BINS) / _BINS, method="lower"))
    return (distinct[at] + distinct[at + 1]) / 2


def _binned(cells: pd.Series, edges: Floats) -> pd.Series:
    return cells if cells.dtype == object or not len(edges) else 0 * cells + np.searchsorted(edges, cells)


def _digests(table: pd.DataFrame, edges: Floats) -> Ints:
    table = pd.DataFrame({name: _binned(table[name], own) for name, own in zip(table, edges, strict=True)})
    numbers = np.nan_to_num(table.select_dtypes("number").to_numpy(np.float32, copy=True) + 0.0, nan=-np.inf)
    words = zip(*(as_levels(cells) for _, cells in table.select_dtypes(object).items()), [""] * len(table), strict=True)
    rows = (own.tobytes() + "\0".join(text).encode() for own, text in zip(numbers, words, strict=True))
    return np.frombuffer(b"".join(hashlib.sha256(row).digest()[:6] + b"\0\0" for row in rows), "<i8")


def _bands(codes: Ints) -> Iterator[tuple[int, ...]]:
    """Random columns, just enough to tell the rows apart. `codes` is (columns, rows)."""
    count, rng = codes.shape[1], np.random.default_rng(0)
    distinct = len({row.tobytes() for row in codes.T})
    for _ in range(_BANDS):
        band, kinds, strangers = [], np.zeros(count, int), float(count)
        for column in rng.permutation(len(codes)):
            band.append(column)
            kinds = pd.factorize(kinds * count + codes[column])[0]
            strangers *= np.square(np.bincount(codes[column]) / count).sum()
            if strangers < _BY_CHANCE and kinds.max() + 1 >= (1 - _BY_CHANCE) * distinct:
                break
        yield tuple(sorted(band))


@dataclass(frozen=True)
class FamiliarRows:
    row_columns: np.ndarray  # their names
    row_edges: Floats  # for each column, those of its bins. Without any, the numbers are exact
    row_digests: Ints
    row_patients: Ints  # how many had each

    def chance(self, is_suspected: bool = True) -> float:
        """By Good and Turing, a stranger matches a row that one patient had as often as two patients shared a row."""
        # Columns that were picked for having no pairs understate them, so the first sign of overlap must be strong.
        unseen = 3 if self.row_edges.size and not is_suspected else 0.1
        return min(_MARGIN * 2 * ((self.row_patients == 2).sum() + unseen) / self.row_patients.sum(), 1)

    def among(self, table: pd.DataFrame, is_suspected: bool) -> Bools:
        """The rows that equal a training row, if more do than would by chance. Otherwise none."""
        digests = _digests(table[self.row_columns], self.row_edges)
        matches = np.isin(np.unique(digests), self.row_digests[self.row_patients == 1]).sum()
        is_overlap = stats.binom.sf(matches - 1, len(digests), self.chance(is_suspected)) < _BY_CHANCE
        return np.isin(digests, self.row_digests) & is_overlap


def familiar_rows(table: pd.DataFrame, groups: Ints) -> list[FamiliarRows]:
    def fit(columns: pd.DataFrame, edges: Floats) -> FamiliarRows:
        patients = pd.Series(groups).groupby(_digests(columns, edges)).nunique()
        return FamiliarRows(np.array(columns.columns, str), edges, patients.index.to_numpy(), patients.to_numpy())

    edges = np.array([_edges(cells) for _, cells in table.items()])
    binned = (_binned(table[name], own) for name, own in zip(table, edges, strict=True))
    codes = np.array([pd.factorize(cells, use_na_sentinel=False)[0] for cells in binned])
    bands = map(list, dict.fromkeys(_bands(codes)))
    return [fit(table, edges[:, :0]), *(fit(table.iloc[:, band], edges[band]) for band in bands)]


def familiar_among(known: list[FamiliarRows], table: pd.DataFrame) -> Bools:
    """The surest digests go first, and the others see only the rows that are left, so that few strangers are taken."""
    found = np.zeros(len(table), bool)
    for each in sorted(known, key=FamiliarRows.chance):
        if set(each.row_columns) <= set(table) and not found.all():
            found[~found] = each.among(table[~found], bool(found.any()))
    return found
