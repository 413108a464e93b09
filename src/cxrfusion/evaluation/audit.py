"""The shortcut audit: how well the label is predicted by things that should not predict it.

A check is flagged when, for some class, the lower bound of its AUROC against the rest clears a stated size.
The bound allows for every class and column that was tried.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.ndimage import binary_dilation
from scipy.optimize import brentq
from sklearn.ensemble import ExtraTreesClassifier

from cxrfusion.cohort.cases import ACQUISITION, Cases
from cxrfusion.core.arrays import Bools, Floats, Ints
from cxrfusion.core.parameters import Audit
from cxrfusion.evaluation.metrics import auroc
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.split import deal

ALPHA = 0.05
_BINS = 16
_BACKGROUND_SIDE = 32
_MARGIN = 2  # px at that size, since a contour stops short of diseased lung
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
        "It was probably recorded after the diagnosis or outcome. If so, take it out of the features.",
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

    def __init__(self, cases: Cases, settings: Audit, seed: int) -> None:
        self._cases, self._settings, self._seed = cases, settings, seed
        self._labels, self._leaves = cases.labels, len(cases.tree.leaves)
        folds = min(5, len(np.unique(cases.groups)), int(cases.tree.counts(cases.labels).max()))
        self._held = [held for held in deal(cases.labels, cases.groups, folds, seed) if held.any()] if folds > 1 else []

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

    def _verdict(self, areas: Floats, size: float, tried: int = 1) -> dict[str, Any]:
        # Patients, not cases, are counted, since one patient's cases say little more than one of them.
        groups, alpha = self._cases.groups, ALPHA / (tried * (self._leaves if self._leaves > 2 else 1))
        sides = [
            [len(np.unique(groups[(self._labels == leaf) == own])) for own in (True, False)]
            for leaf in range(self._leaves)
        ]
        bounds = [lower_bound(area, own, rest, alpha) for area, (own, rest) in zip(areas, sides, strict=True)]
        worst = int(np.argmax(bounds)) if self._leaves > 2 else self._cases.tree.leaves.index(self._cases.focus)
        return {
            "auroc": areas.mean(),
            "flagged": bool(bounds[worst] > size),
            "class": self._cases.tree.leaves[worst],
            "class_auroc": areas[worst],
            "lower_bound": bounds[worst],
            "flagged_above": size,
        }

    def _shortcut(self, matrix: np.ndarray, absent: str) -> dict[str, Any]:
        varying = matrix[:, (matrix != matrix[0]).any(axis=0)]
        return self._verdict(self._by_forest(varying), self._settings.shortcut) if varying.size else _not_made(absent)

    def site(self) -> dict[str, Any]:
        codes = pd.factorize(self._cases.frame["site"])[0]
        return (
            self._verdict(self._by_level(codes), self._settings.shortcut)
            if codes.any()
            else _not_made("no second site is recorded")
        )

    def background(self, films: Films) -> dict[str, Any]:
        if not len(films):
            return _not_made("the cohort has no films")
        # One mask for all films: the outline of each film's own lungs would itself show the disease.
        outside = ~binary_dilation(films.lungs().at(_BACKGROUND_SIDE).mean(axis=0) >= 0.05, iterations=_MARGIN)
        return self._shortcut(films.at(_BACKGROUND_SIDE)[:, outside], "the lungs fill the films")

    def acquisition(self) -> dict[str, Any]:
        frame = self._cases.frame[list(ACQUISITION)]
        matrix = pd.get_dummies(frame.assign(shape=frame["height"] / frame["width"].clip(lower=1))).to_numpy(np.float32)
        return self._shortcut(matrix, "there are no films, or all were taken alike")

    def missingness(self, table: pd.DataFrame) -> dict[str, Any]:
        return self._shortcut(table.isna().to_numpy(), "there is no table, or it has no holes")

    def _column_areas(self, column: pd.Series) -> Floats:
        """By its levels or bins, with holes as a level; and a number also by its rank, in either direction."""
        if column.dtype == object:
            return self._by_level(pd.factorize(column)[0] + 1)
        binned = column if column.nunique() <= _BINS else pd.qcut(column, _BINS, labels=False, duplicates="drop")
        filled = column.fillna(column.median()).to_numpy()
        ranked = np.array([auroc(self._labels == leaf, filled) for leaf in range(self._leaves)])
        return np.maximum(self._by_level(pd.factorize(binned)[0] + 1), 0.5 + np.abs(ranked - 0.5))

    def single_feature(self, table: pd.DataFrame) -> dict[str, Any]:
        areas = {name: self._column_areas(column) for name, column in table.items() if column.nunique(dropna=False) > 1}
        if not areas:
            return _not_made("the cohort has no table")
        size = self._settings.giveaway
        suspects = [name for name in areas if areas[name].max() > size] or [
            max(areas, key=lambda name: areas[name].max())
        ]
        verdicts = {name: self._verdict(areas[name], size, tried=2 * len(areas)) for name in suspects}
        worst = max(verdicts, key=lambda name: verdicts[name]["lower_bound"])
        flagged = [name for name in verdicts if verdicts[name]["flagged"]]
        return verdicts[worst] | {"column": worst, "columns_flagged": flagged, "columns_tried": len(areas)}


def _not_made(reason: str) -> dict[str, Any]:
    return {"auroc": None, "flagged": False, "undefined": reason}


def audit(cases: Cases, table: pd.DataFrame, films: Films, settings: Audit, seed: int) -> dict[str, dict[str, Any]]:
    auditor = Auditor(cases, settings, seed)
    checks = {
        "site": auditor.site(),
        "background": auditor.background(films),
        "acquisition": auditor.acquisition(),
        "missingness": auditor.missingness(table),
        "single_feature": auditor.single_feature(table),
    }
    marks = {"simulated": True} if cases.simulated else {}
    return {
        name: each | ({"message": warning(name, each)} if each["flagged"] else {}) | marks
        for name, each in checks.items()
    }


def warning(name: str, check: dict[str, Any]) -> str:
    subject, advice = ADVICE[name]
    if columns := check.get("columns_flagged"):
        subject += f" ({', '.join(map(repr, columns))})"
    return (
        f"{subject} tells '{check['class']}' from the rest with AUROC {check['class_auroc']:.2f} (at least "
        f"{check['lower_bound']:.2f}). {advice}"
    )
