"""A saved model's probabilities brought to a new site, by a slope and an offset for each class."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import TOO_FEW
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.familiar import familiar_rows
from cxrfusion.models.manifest import MANIFEST, Manifest, Recalibration
from cxrfusion.models.thresholds import Thresholds
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.git import keep_out_of_git
from cxrfusion.pipeline.storage import atomic
from cxrfusion.prediction.new_cases import NewCases
from cxrfusion.prepare.split import inner_folds

FOLDS = 5


def too_few(cases: Cases) -> str | None:
    """Why these cases cannot recalibrate a model, if so."""
    for asked in cases.questions:
        patients = {name: cases.patients(asked.labels == label) for label, name in enumerate(asked.leaf_names)}
        if absent := [name for name, count in patients.items() if not count]:
            return f"no patient is '{absent[0]}'"
        if sum(patients.values()) - max(patients.values()) < TOO_FEW:
            return f"fewer than {TOO_FEW} patients are other than '{max(patients, key=patients.__getitem__)}'"
    return None


def fitted_on(new: NewCases, rows: Ints) -> Recalibration:
    calibrations, mixes = [], []
    for asked, given in zip(new.cases.questions, new.given, strict=True):
        weights = asked.weights(rows)
        own = np.flatnonzero(weights)
        totals = np.maximum(np.bincount(asked.labels[own], weights[own], given.shape[1]), 0.5)
        mixes.append((totals / totals.sum()).tolist())
        calibrations.append(Calibration.fit(given[own], asked.labels[own], totals / totals.sum(), weights[own]))
    return Recalibration(cohort=new.cases.cohort, calibrations=calibrations, shares=mixes)


def cross_fitted(new: NewCases) -> Floats:
    """Like `given`, with each case recalibrated on the other folds' patients, so that it can be scored."""
    given = new.given.copy()
    for held in inner_folds(new.cases.strata, new.cases.groups, FOLDS, new.parameters.seed):
        given[:, held] = fitted_on(new, np.flatnonzero(~held)).apply(new.given[:, held])
    return given


def require_free(folder: Path, source: Path) -> None:
    """Only an earlier recalibration is ever replaced."""
    if folder.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"the recalibrated model must go into a folder of its own, and not into {folder}.")
    is_earlier = (folder / MANIFEST).is_file() and Manifest.load(folder).recalibrations
    if folder.exists() and not (is_earlier or (folder.is_dir() and not any(folder.iterdir()))):
        raise InputError(f"{folder} is there already, and is no recalibrated model. Name a new folder.")


def save_recalibrated(new: NewCases, folder: Path) -> None:
    """A copy of the model, whose thresholds and conformal sets are the new site's too. It will know these patients."""
    model, cases, everyone = new.model, new.cases, np.arange(len(new.cases))
    step = fitted_on(new, everyone)
    given, weights = step.apply(new.given), [asked.weights(everyone) for asked in cases.questions]
    thresholds = {
        name: Thresholds.fit(cases.questions[at].labels == label, given[at, :, label], weights[at])
        for name, (at, label) in cases.distinct_classes.items()
    }
    conformal = [
        Conformal.fit(given[at], asked.labels, cases.groups, weights[at]) for at, asked in enumerate(cases.questions)
    ]
    tables = (new.table[list(each)] for each in dict.fromkeys(map(tuple, (model.levels, new.table))) if each)
    rows = [*model.reference.rows, *(each for table in tables for each in familiar_rows(table, cases.groups))]
    seen = np.unique([*model.reference.seen, *new.digests])
    keep_out_of_git(folder)
    with atomic(folder, folder=True) as scratch:
        shutil.copytree(model.folder, scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        Manifest.load(model.folder).model_copy(update={"recalibrations": [*model.manifest.recalibrations, step]}).save(
            scratch
        )
        replace(model.reference, conformal=conformal, seen=seen, rows=rows).save(scratch)
        model.development.model_copy(update={"thresholds": thresholds}).save(scratch)
