"""The shortcut audit: how well the label is predicted by things that should not predict it.

A check is flagged when, for some class, the lower bound of its AUROC against the rest clears a stated size.
The bound allows for every class that was tried.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.ndimage import binary_dilation
from scipy.optimize import brentq
from scipy.special import comb
from sklearn.ensemble import ExtraTreesClassifier

from cxrfusion.cohort.cases import ACQUISITION, Cases
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.tables.ticks import R_BLANK, as_levels, blank_is_no
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.evaluation.metrics import auroc, defined_mean
from cxrfusion.evaluation.results import Check, Telltale
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.parameters import Audit
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.split import inner_folds

ALPHA = 0.05
_BINS = 16
_SEPARATED = 0.99  # an AUROC
_BACKGROUND_SIDE = 32
_MARGIN = 2  # px at that size, since a contour may stop short of a diseased base
_MOST_TO_FIT = 3000  # cases behind each tree

ADVICE = {
    "site": (
        "The hospital that a case comes from",
        "A model can score well by recognising the hospital. Read the results by site, hold a site out with "
        "split.external, or gather every class from every site.",
    ),
    "background": (
        "The film with the lungs blacked out",
        "Markers, borders, posture or build differ between the classes, so the film's scores overstate what is "
        "seen in the lungs. Look at the contact sheet and the Grad-CAM maps, and draw the classes from one source.",
    ),
    "acquisition": (
        "How the film was taken (view, scanner, size)",
        "A model can read these off the pixels. Keep to one view and scanner, or match the classes on them.",
    ),
    "missingness": (
        "Which columns were filled in, whatever their values,",
        "The table records what clinicians already suspected. Keep only tests that are ordered for everyone.",
    ),
    "single_feature": (
        "One column alone",
        "Such a column was probably recorded, or blanked, after the diagnosis or outcome. If so, take it out of "
        "the features.",
    ),
}


def lower_bound(area: float, positives: int, negatives: int, alpha: float) -> float:
    """A one-sided score bound on an AUROC, from Hanley and McNeil's variance as Newcombe symmetrised it.

    Unlike a bootstrap it stays below 1 when a few patients happen to be separated perfectly.
    """
    middle = (positives + negatives) / 2 - 1

    def excess(true: float) -> float:
        variance = (
            true * (1 - true) * (1 + middle * ((1 - true) / (2 - true) + true / (1 + true))) / (positives * negatives)
        )
        return area - true - stats.norm.isf(alpha) * np.sqrt(variance)

    top = min(area, 1 - 1e-9)
    return brentq(excess, 0, top) if area > 0 and excess(top) < 0 else 0.0


class Auditor:
    """Predicts the label out of fold, on folds of its own that keep groups whole."""

    def __init__(self, cases: Cases, settings: Audit, seed: int, questions: int = 1) -> None:
        self._cases, self._settings, self._seed = cases, settings, seed
        self._labels, self._leaves = cases.labels, len(cases.tree.leaves)
        self._held = inner_folds(cases.labels, cases.groups, 5, seed)
        self._tried = self._leaves if self._leaves > 2 else questions
        # Patients, not cases, are counted, since one patient's cases say little more than one of them.
        self._sides: list[tuple[int, int]] = [
            (cases.patients(cases.labels == leaf), cases.patients(cases.labels != leaf)) for leaf in range(self._leaves)
        ]

    def _out_of_fold(self, predict: Callable[[Bools], Floats]) -> Floats:
        """(leaves,): the AUROC of each against the rest."""
        given = np.zeros((len(self._labels), self._leaves))
        for held in self._held:
            # Less the fold's own class mix, which would otherwise count against the classes that it holds out.
            given[held] = predict(held) - np.bincount(self._labels[~held], minlength=self._leaves) / (~held).sum()
        return np.array([auroc(self._labels == leaf, given[:, leaf].round(9)) for leaf in range(self._leaves)])

    def _by_level(self, codes: Ints) -> Floats:
        def predict(held: Bools) -> Floats:
            counts = np.zeros((codes.max() + 1, self._leaves))
            np.add.at(counts, (codes[~held], self._labels[~held]), 1)
            counts += counts.sum(axis=0) / counts.sum()
            return (counts / counts.sum(axis=1, keepdims=True))[codes[held]]

        return self._out_of_fold(predict)

    def _by_forest(self, matrix: np.ndarray) -> Floats:
        def predict(held: Bools) -> Floats:
            most = min(_MOST_TO_FIT, int((~held).sum()))
            forest = ExtraTreesClassifier(
                60, min_samples_leaf=3, bootstrap=True, max_samples=most, random_state=self._seed
            )
            forest.fit(matrix[~held], self._labels[~held])
            return forest.predict_proba(matrix[held]) @ np.eye(self._leaves)[forest.classes_]

        return self._out_of_fold(predict)

    def _bounds(self, areas: Floats, alpha: float) -> Floats:
        return np.array([lower_bound(area, *sides, alpha) for area, sides in zip(areas, self._sides, strict=True)])

    def _verdict(self, areas: Floats, size: float) -> Check:
        bounds = self._bounds(areas, ALPHA / self._tried)
        worst = int(np.argmax(bounds)) if self._leaves > 2 else self._cases.focus_label
        return Check(
            auroc=areas.mean(),
            flagged=bounds[worst] > size,
            leaf=self._cases.leaf_names[worst],
            class_auroc=areas[worst],
            lower_bound=bounds[worst],
            flagged_above=size,
        )

    def _shortcut(self, matrix: np.ndarray, absent: str) -> Check:
        varying = matrix[:, (matrix != matrix[0]).any(axis=0)]
        return self._verdict(self._by_forest(varying), self._settings.shortcut) if varying.size else _not_made(absent)

    def site(self) -> Check:
        codes = pd.factorize(self._cases.frame["site"])[0]
        return (
            self._verdict(self._by_level(codes), self._settings.shortcut)
            if codes.any()
            else _not_made("no second site is recorded")
        )

    def background(self, films: Films) -> Check:
        if not len(films):
            return _not_made("the cohort has no films")
        # One mask for all films: the outline of each film's own lungs would itself show the disease.
        lungs = films.lungs().at(_BACKGROUND_SIDE).mean(axis=0) >= 0.05
        # It is widened downwards only, or it would hide a marker over the neck.
        outside = ~binary_dilation(lungs, [[0], [1], [1]], _MARGIN)
        return self._shortcut(films.at(_BACKGROUND_SIDE)[:, outside], "the lungs fill the films")

    def acquisition(self) -> Check:
        frame = self._cases.frame[list(ACQUISITION)]
        matrix = pd.get_dummies(frame.assign(shape=frame["height"] / frame["width"].clip(lower=1))).to_numpy(np.float32)
        return self._shortcut(matrix, "there are no films, or all were taken alike")

    def missingness(self, table: pd.DataFrame) -> Check:
        holes = table[[name for name, cells in table.items() if not blank_is_no(cells)]].isna()
        return self._shortcut(holes.to_numpy(), "there is no table, or it has no holes")

    def _areas(self, scores: np.ndarray) -> Floats:
        return np.array([auroc(self._labels == leaf, scores) for leaf in range(self._leaves)])

    def _column_areas(self, column: pd.Series) -> Floats:
        """By its levels or bins, with holes as a level; and a number also by its rank, in either direction."""
        if column.dtype == object:
            return self._by_level(pd.factorize(column)[0] + 1)
        binned = column if column.nunique() <= _BINS else pd.qcut(column, _BINS, labels=False, duplicates="drop")
        ranked = self._areas(column.fillna(column.median()).to_numpy())
        return np.maximum(self._by_level(pd.factorize(binned)[0] + 1), 0.5 + np.abs(ranked - 0.5))

    def _separates(self, cells: pd.Series, areas: Floats, columns: int) -> bool:
        """Whether a column's AUROC is above the size for some class, and is not the luckiest of many that are noise.

        A small cohort cannot bound an AUROC near 1, so there it is enough that the classes are all but separated.
        """
        size, tests = self._settings.giveaway, 2 * columns * self._tried
        # Holes that tell the classes apart are the missingness check's to flag, unless they leave no doubt.
        by_holes = (np.abs(self._areas(cells.isna().to_numpy()) - 0.5) > size - 0.5).any()
        own, rest = np.array(self._sides).T
        luck = stats.norm.sf((areas - 0.5) * np.sqrt(12 * own * rest / (own + rest + 1)))  # by Mann and Whitney
        luck = np.where(areas == 1, 1 / comb(own + rest, own), luck)
        high = (self._bounds(areas, ALPHA / (tests if by_holes else self._tried)) > size) | (areas >= _SEPARATED)
        return bool((high & (own >= MIN_SHARED) & (luck < ALPHA / tests)).any())

    def _telltale(self, name: str, cells: pd.Series, columns: int) -> Telltale | None:
        """A value or a blank whose patients, however few, are nearly all of one class; or so are the patients who have
        anything but the column's commonest entry. It moves the AUROC too little to show there."""
        commonest = cells.value_counts(dropna=False).index[:1]
        is_category = cells.dtype == object or cells.nunique() <= _BINS
        # Of a measurement, only the blanks and the commonest value need be told from the rest.
        named = cells if is_category else cells[cells.isna() | cells.isin(commonest)]
        levels = as_levels(named).replace(R_BLANK, "").reindex(cells.index)
        own, usual = levels.where(is_category | (levels == "")), levels.mode()[0]
        if found := self._pure_level(own, columns, None if blank_is_no(cells) else ""):
            return Telltale(column=name, other_than=False, **found)
        found = self._pure_level(pd.Series(usual, cells.index).where(levels != usual), columns, None)
        return Telltale(column=name, other_than=True, **found) if found else None

    def _pure_level(self, levels: pd.Series, columns: int, hole: str | None) -> dict[str, Any] | None:
        """A class of the majority is passed over, since any sign of health goes with it. A hole should say nothing,
        so it need not be as pure as a value."""
        codes, names = pd.factorize(levels, sort=True)
        once = np.unique(codes * (self._cases.groups.max() + 1) + self._cases.groups, return_index=True)[1]
        counts, once = np.zeros((len(names), self._leaves), int), once[codes[once] >= 0]
        np.add.at(counts, (codes[once], self._labels[once]), 1)
        shares = np.array([own / (own + rest) for own, rest in self._sides])
        for code, label in zip(*np.divmod(np.argsort(-counts, axis=None, kind="stable"), self._leaves), strict=True):
            level, count, total, share = names[code], counts[code, label], counts[code].sum(), shares[label]
            if (
                count >= MIN_SHARED
                and share <= 0.5
                and (level == hole or count / total >= self._settings.giveaway)
                and stats.binom.sf(count - 1, total, (1 + share) / 2) < ALPHA
                and stats.binom.sf(count - 1, total, share)
                < ALPHA / (columns * len(counts) * max(self._leaves, self._tried))
            ):
                leaf = self._cases.leaf_names[label]
                return {"value": level, "leaf": leaf, "patients": total, "of_class": count}
        return None

    def single_feature(self, table: pd.DataFrame) -> Check:
        areas = {name: self._column_areas(column) for name, column in table.items() if column.nunique(dropna=False) > 1}
        if not areas:
            return _not_made("the cohort has no table")
        size = self._settings.giveaway
        whole = [
            name for name in areas if areas[name].max() > size and self._separates(table[name], areas[name], len(areas))
        ]
        partly = [
            found for name in areas if name not in whole and (found := self._telltale(name, table[name], len(areas)))
        ]
        flagged = whole + [each.column for each in partly]
        worst = max(whole or flagged or areas, key=lambda name: areas[name].max())
        about = {"column": worst, "columns_flagged": flagged, "columns_tried": len(areas), "telltale_values": partly}
        return self._verdict(areas[worst], size).model_copy(update=about | {"flagged": bool(flagged)})


def _not_made(reason: str) -> Check:
    return Check(auroc=np.nan, flagged=False, undefined=reason)


def _auditors(cases: Cases, settings: Audit, seed: int) -> Iterator[tuple[Auditor, Ints]]:
    """One for each finding, or for the target, with the cases that have its label."""
    for asked in cases.questions:
        rows = np.flatnonzero(asked.labels != UNKNOWN)
        own = replace(asked, frame=asked.frame.iloc[rows].reset_index(drop=True))
        yield Auditor(own, settings, seed, len(cases.questions)), rows


def _worst(checks: list[Check]) -> Check:
    """Of one check's results for each finding."""
    worst = max(checks, key=lambda check: (check.flagged, check.lower_bound or 0))
    return worst.model_copy(update={"auroc": float(defined_mean(np.array([each.auroc for each in checks]), 0))})


def giveaways(cases: Cases, table: pd.DataFrame, settings: Audit, seed: int) -> Check:
    """The audit's check of single columns, which needs no film."""
    return _worst([each.single_feature(table.iloc[rows]) for each, rows in _auditors(cases, settings, seed)])


def audit(cases: Cases, table: pd.DataFrame, films: Films, settings: Audit, seed: int) -> dict[str, Check]:
    found = [
        {
            "site": auditor.site(),
            "background": auditor.background(films.take(rows) if len(films) else films),
            "acquisition": auditor.acquisition(),
            "missingness": auditor.missingness(table.iloc[rows]),
            "single_feature": auditor.single_feature(table.iloc[rows]),
        }
        for auditor, rows in _auditors(cases, settings, seed)
    ]
    checks = {name: _worst([each[name] for each in found]) for name in found[0]}
    marks = {"simulated": True} if cases.simulated else {}
    return {
        name: check.model_copy(update=({"message": warning(name, check)} if check.flagged else {}) | marks)
        for name, check in checks.items()
    }


def warning(name: str, check: Check) -> str:
    (subject, advice), values = ADVICE[name], check.telltale_values or []
    if whole := [each for each in check.columns_flagged or () if each not in (one.column for one in values)]:
        subject += f" ({', '.join(map(repr, whole))})"
    area = f"with AUROC {check.class_auroc:.2f} (at least {check.lower_bound:.2f})"
    sentences = [f"{subject} tells '{check.leaf}' from the rest {area}."] if whole or not values else []
    sentences += [
        f"Of the {each.patients} patients whose '{each.column}' is {'not ' * each.other_than}"
        f"{repr(each.value) if each.value else 'blank'}, {each.of_class} are '{each.leaf}'."
        for each in values
    ]
    return " ".join([*sentences, advice])
