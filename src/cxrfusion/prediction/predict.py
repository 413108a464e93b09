"""A prediction, or the reason why not, for every row of a table."""

import tempfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cxrfusion.approaches.attention import grad_cam as attention_maps
from cxrfusion.approaches.inputs import Inputs
from cxrfusion.approaches.novelty import unlike_values
from cxrfusion.cohort.columns import DICOM, Reading
from cxrfusion.core.arrays import Bools, Floats, Ints
from cxrfusion.core.errors import InputError, unwinding
from cxrfusion.core.git import keep_out_of_git
from cxrfusion.core.storage import atomic
from cxrfusion.prediction.intake import Intake, take_in
from cxrfusion.prediction.model import Model
from cxrfusion.prediction.screening import empty_columns
from cxrfusion.prediction.validation import validation_scores
from cxrfusion.report.attention import overlay

_MOST_NAMED = 5


@dataclass(frozen=True)
class Prediction:
    rows: pd.DataFrame  # one for each row of the table, in its order
    scores: dict[str, Any] | None  # if the table has labels
    simulated: bool  # whether the model was trained on simulated patients
    origin: str  # which approach, cohort and target the model came from
    empty_columns: list[str]  # the model's columns in which no row has a value


def _cell_notes(model: Model, reading: Reading) -> dict[int, list[str]]:
    """By line, what the model did not take as it was written, and what looks wrong."""
    notes, values = defaultdict(list), reading.values
    own = values[[name for name in values if not name.startswith(DICOM)]]
    for line in values.index[own.isna().all(axis=1)] if own.shape[1] else ():
        notes[line].append("no values in the table")
    for text, marked in (("not used", reading.discarded), ("replaced as an outlier", model.replaced(values))):
        for row, column in np.argwhere(marked.to_numpy()):
            line, name = marked.index[row], marked.columns[column]
            notes[line].append(f"{text}: {name} '{reading.cells.at[line, name]}'")
    odd = unlike_values(values, model.manifest.column_ranges)
    for line in odd.index[odd.any(axis=1)]:
        names = ", ".join(odd.columns[odd.loc[line]][:_MOST_NAMED])
        notes[line].append(f"unlike the training values, so check the units: {names}")
    return notes


def _notes(model: Model, inputs: Inputs, seen: Bools, cell_notes: list[list[str]]) -> list[str]:
    marks = {"the film was in the training data": seen}
    if inputs.films and model.reference.films:
        marks["unlike the training films: is it a frontal chest film?"] = model.reference.films.unlike(inputs.films)
    if "image" in model.manifest.modalities and not inputs.films:
        marks["scored without a film"] = np.ones(len(inputs), bool)
    if model.manifest.description.simulated:
        marks["the model was trained on simulated patients"] = np.ones(len(inputs), bool)
    return [
        "; ".join([*(text for text, rows in marks.items() if rows[case]), *own]) for case, own in enumerate(cell_notes)
    ]


def _write_attention(model: Model, inputs: Inputs, called: Ints, lines: pd.Index, folder: Path) -> list[str]:
    """The first fold model's Grad-CAM for the called leaf, in a file named by the row's line in the table."""
    keep_out_of_git(folder / "line*.png")
    names = [f"line{line}.png" for line in lines]
    for rows in np.array_split(np.arange(len(inputs)), len(inputs) // 64 + 1):
        maps = attention_maps(model.folds[0][0].approach, model.for_fold(0, inputs.take(rows)), called[rows])
        if maps is None or inputs.films is None:
            raise InputError(
                f"this '{model.manifest.approach}' model has no convolutional network to give Grad-CAM maps."
            )
        for row, each in zip(rows, maps, strict=True):
            with atomic(folder / names[row]) as scratch:
                Image.fromarray(overlay(inputs.films[row], each)).save(scratch, "PNG")
    return names


def _columns(model: Model) -> list[str]:
    return ["predicted", *(f"p_{leaf}" for leaf in model.tree.leaves), "path", "conformal_set", "note"]


def _scored(model: Model, inputs: Inputs, given: Floats, notes: list[str], coverage: float) -> pd.DataFrame:
    leaves, called = np.array(model.tree.leaves), model.call(given)
    paths = [" > ".join(model.tree.paths[leaf]) for leaf in called]
    sets = [" | ".join(leaves[kept]) for kept in model.reference.conformal.sets(given, coverage)]
    if "image" in model.manifest.modalities and not inputs.films:
        sets = [""] * len(sets)  # their coverage was measured on cases with a film, and would not hold
    values = [leaves[called], *given.T, paths, sets, notes]
    return pd.DataFrame(dict(zip(_columns(model), values, strict=True)))


def _in_table_order(scored: pd.DataFrame, intake: Intake) -> pd.DataFrame:
    left = intake.ledger.exclusions.query("kind == 'row'").set_index("line")
    rows = scored.reindex(intake.rows.index).astype({"film": object, "note": object})
    notes = rows.loc[left.index, "note"]
    rows.loc[left.index, "film"] = left["film"]
    rows.loc[left.index, "note"] = (left["reason"] + "; " + notes).where(notes.notna(), "not scored: " + left["reason"])
    # A repeated row shares the result of its first occurrence.
    cells = intake.table.cells
    first = cells.index.to_series().groupby(pd.util.hash_pandas_object(cells, index=False)).transform("first")
    return rows.loc[first].assign(patient=intake.rows["patient"].to_numpy()).reset_index(drop=True)


def predict(
    model: str | Path,
    table: str | Path,
    images: str | Path | None = None,
    *,
    masks: str | Path | None = None,
    weights: str | Path | None = None,
    grad_cam: str | Path | None = None,
    coverage: float = 0.9,
    fold: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    same_units: Collection[str] = (),
) -> Prediction:
    """Score a table of new patients, laid out like the training cohort's, with a model folder.

    `weights` is a folder of pretrained weights, `grad_cam` a folder to write a map for each case into, and `fold`
    one fold model to use instead of the mean of all. `dates`, `decimal` and `sheet` are as in a cohort's description.
    `same_units` names columns whose unit is right, however far their values lie from the training ones.
    """
    if not 0 < coverage < 1:
        raise InputError(f"the coverage must lie between 0 and 1, and is {coverage}.")
    opened = Model.load(Path(model), str(weights) if weights else None, fold)
    forms = {key: value for key, value in {"dates": dates, "decimal": decimal, "sheet": sheet}.items() if value}
    with unwinding(), tempfile.TemporaryDirectory() as scratch:
        folders = (Path(each) if each else None for each in (images, masks))
        intake = take_in(opened, Path(table), next(folders), next(folders), Path(scratch), forms, same_units)
        parts, scores, cell_notes = [], None, _cell_notes(opened, intake.reading)
        if intake.inputs:
            inputs, lines = opened.with_features(intake.inputs), intake.ledger.rows.index
            given = opened.probabilities(inputs)
            seen = (
                np.isin(inputs.films.digests(), opened.reference.seen) if inputs.films else np.zeros(len(inputs), bool)
            )
            notes = _notes(opened, inputs, seen, [cell_notes[line] for line in lines])
            parts.append(_scored(opened, inputs, given, notes, coverage).set_axis(lines))
            if grad_cam:
                parts[0]["grad_cam"] = _write_attention(opened, inputs, opened.call(given), lines, Path(grad_cam))
            scores = validation_scores(opened, intake, given, seen, coverage) if intake.target else None
        if bare := intake.filmless:
            notes = _notes(
                opened, bare, np.zeros(len(bare), bool), [cell_notes[line] for line in intake.filmless_lines]
            )
            rows = _scored(opened, bare, opened.probabilities(bare), notes, coverage)
            parts.append(rows.set_axis(intake.filmless_lines))
    scored = intake.ledger.rows[["patient", "film"]].join(
        pd.concat(parts) if parts else pd.DataFrame(columns=_columns(opened)), how="outer"
    )
    manifest, empty = opened.manifest, empty_columns(opened, intake.reading)
    return Prediction(_in_table_order(scored, intake), scores, manifest.description.simulated, manifest.origin, empty)
