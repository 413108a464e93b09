"""A prediction, or the reason why not, for every row of a table."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.tables.columns import DICOM, Reading
from cxrfusion.cohort.text import UNMATCHED
from cxrfusion.models.attention import grad_cam as attention_maps
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.novelty import unlike_values
from cxrfusion.models.predictions import call_columns, named_findings
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.errors import InputError, listed, unwinding
from cxrfusion.pipeline.git import keep_out_of_git
from cxrfusion.pipeline.storage import atomic
from cxrfusion.prediction.export import Export
from cxrfusion.prediction.intake import take_in
from cxrfusion.prediction.screening import empty_columns, filled
from cxrfusion.prediction.validation import validation_scores
from cxrfusion.report.attention import overlay

_MOST_NAMED = 5
_USUAL = 0.95  # of the training patients


@dataclass(frozen=True)
class Prediction:
    rows: pd.DataFrame  # one for each row of the table, in its order
    scores: dict[str, Any] | None  # if the table has labels
    simulated: bool  # whether the model was trained on simulated patients
    origin: str  # which approach, cohort and target the model came from
    empty_columns: list[str]  # the model's columns in which no row has a value
    remarks: list[str]  # on the files as a whole


def _cell_notes(model: SavedModel, reading: Reading) -> dict[int, list[str]]:
    """By line, what the model did not take as it was written, and what looks wrong."""
    notes, values = defaultdict(list), reading.values
    own = filled(model.manifest, values)[[name for name in values if not name.startswith(DICOM)]]
    for line in values.index[~own.any(axis=1)] if own.shape[1] else ():
        notes[line].append("no values in the table")
    for line in values.index[(reading.cells == UNMATCHED).any(axis=1)] if model.manifest.description.join else ():
        notes[line].append("no match in a joined table")
    if tests := model.manifest.tests:
        taken = pd.DataFrame({name: own[list(test.columns.values())].any(axis=1) for name, test in tests.items()})
        lacking = ~taken[[name for name, test in tests.items() if test.share >= _USUAL]]
        for line in values.index[~taken.any(axis=1)]:
            notes[line].append("no measurements in the window")
        for line in values.index[taken.any(axis=1) & lacking.any(axis=1)]:
            notes[line].append(
                f"lacks tests that nearly all training patients had: {listed(list(lacking.columns[lacking.loc[line]]))}"
            )
    for text, marked in (("not used", reading.discarded), ("replaced as an outlier", model.replaced(values))):
        for row, column in np.argwhere(marked.to_numpy()):
            line, name = marked.index[row], marked.columns[column]
            notes[line].append(f"{text}: {name} '{reading.cells.at[line, name] or f'{values.at[line, name]:.4g}'}'")
    odd = unlike_values(values, model.manifest.column_ranges)
    for line in odd.index[odd.any(axis=1)]:
        names = ", ".join(odd.columns[odd.loc[line]][:_MOST_NAMED])
        notes[line].append(f"unlike the training values, so check the units: {names}")
    return notes


def _notes(model: SavedModel, inputs: Inputs, seen: Bools, cell_notes: list[list[str]]) -> list[str]:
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


def _write_attention(model: SavedModel, inputs: Inputs, given: Floats, lines: pd.Index, folder: Path) -> list[str]:
    """The first fold model's Grad-CAM for the called leaf or the likeliest finding, in a file named by the line."""
    keep_out_of_git(folder / "line*.png")
    names, question = [f"line{line}.png" for line in lines], given[:, :, 1].argmax(0)
    called = np.ones(len(inputs), int) if model.manifest.findings else model.call(given)[0]
    batches = pd.Series(question).groupby([question, np.arange(len(inputs)) // 64]).indices
    for (position, _), rows in batches.items():
        maps = attention_maps(model.folds[0][0][position].learner, model.for_fold(0, inputs.take(rows)), called[rows])
        if maps is None or inputs.films is None:
            raise InputError(
                f"this '{model.manifest.approach}' model has no convolutional network to give Grad-CAM maps."
            )
        for row, each in zip(rows, maps, strict=True):
            with atomic(folder / names[row]) as scratch:
                Image.fromarray(overlay(inputs.films[row], each)).save(scratch, "PNG")
    return names


# The first line of a file of these rows. A column that the user has added makes the file hers.
HEADER = rb"patient,film,predicted,(p_[^,]*,|\"p_[^\"]*\",)+(path,)?conformal_set,note(,grad_cam)?\r?\n"


def _scored(model: SavedModel, given: Floats, notes: list[str], coverage: float) -> pd.DataFrame:
    findings, called, kept = model.manifest.findings, model.call(given), model.sets(given, coverage)
    columns = call_columns(model.tree, findings, given, called)
    if findings:
        columns["conformal_set"] = named_findings(findings, kept[:, :, 1])
    else:
        columns["path"] = [" > ".join(model.tree.paths[leaf]) for leaf in called[0]]
        columns["conformal_set"] = [" | ".join(np.array(model.tree.leaves)[own]) for own in kept[0]]
    return pd.DataFrame(columns | {"note": notes})


def _scored_cases(model: SavedModel, inputs: Inputs, given: Floats, notes: list[str], coverage: float) -> pd.DataFrame:
    rows = _scored(model, given, notes, coverage)
    # The sets' coverage was measured on cases with a film, and would not hold.
    return rows.assign(conformal_set="") if "image" in model.manifest.modalities and not inputs.films else rows


def _in_table_order(scored: pd.DataFrame, assembly: Assembly) -> pd.DataFrame:
    left = assembly.ledger.exclusions.query("kind == 'row'").set_index("line")
    rows = scored.reindex(assembly.rows.index).astype({"film": object, "note": object})
    notes = rows.loc[left.index, "note"]
    rows.loc[left.index, "film"] = left["film"]
    rows.loc[left.index, "note"] = (left["reason"] + "; " + notes).where(notes.notna(), "not scored: " + left["reason"])
    # A repeated row shares the result of its first occurrence.
    cells = assembly.table.cells
    first = cells.index.to_series().groupby(pd.util.hash_pandas_object(cells, index=False)).transform("first")
    as_written = assembly.table.column(assembly.description.patient, "patient")
    return rows.loc[first].assign(patient=as_written.to_numpy()).set_axis(cells.index)


def _remarks(assembly: Assembly) -> list[str]:
    """Without a table, a file that is no film has no row to say so."""
    timed = assembly.summaries
    others = [f"The model does not know {len(timed.others)} test(s): {listed(timed.others)}"] * bool(timed.others)
    counts = [f"{count:,} {text}." for text, count in timed.counts.items()]
    counts += [
        f"{len(timed.unused):,} value(s) were not usable, such as '{cell}' for {test}."
        for _, test, cell in timed.unused[:1]
    ]
    return [*assembly.table.notes, *counts, *others] if assembly.description.table else assembly.ledger.account()


def score(
    model: SavedModel, export: Export, labelled: bool, coverage: float, grad_cam: str | Path | None
) -> Prediction:
    if not 0 < coverage < 1:
        raise InputError(f"the coverage must lie between 0 and 1, and is {coverage}.")
    with unwinding(), tempfile.TemporaryDirectory() as scratch:
        intake = take_in(model, export, labelled, Path(scratch))
        assembly = intake.assembly
        parts, scores, cell_notes = [], None, _cell_notes(model, intake.reading)
        if intake.inputs:
            inputs, lines = model.with_features(intake.inputs), assembly.ledger.rows.index
            given = model.probabilities(inputs)
            seen = (
                np.isin(inputs.films.digests(), model.reference.seen) if inputs.films else np.zeros(len(inputs), bool)
            )
            for line, changes in assembly.put_right().items():
                cell_notes[line] += [f"film put right: {each}" for each in changes]
            notes = _notes(model, inputs, seen, [cell_notes[line] for line in lines])
            parts.append(_scored_cases(model, inputs, given, notes, coverage).set_axis(lines))
            if grad_cam:
                parts[0]["grad_cam"] = _write_attention(model, inputs, given, lines, Path(grad_cam))
            scores = validation_scores(model, assembly, given, seen, coverage) if assembly.target else None
        if bare := intake.filmless:
            notes = _notes(model, bare, np.zeros(len(bare), bool), [cell_notes[line] for line in intake.filmless_lines])
            rows = _scored_cases(model, bare, model.probabilities(bare), notes, coverage)
            parts.append(rows.set_axis(intake.filmless_lines))
    scored = assembly.ledger.rows[["patient", "film"]].join(
        pd.concat(parts) if parts else _scored(model, model.shares[:, None][:, :0], [], coverage), how="outer"
    )
    manifest, empty = model.manifest, empty_columns(model, intake.reading)
    rows = _in_table_order(scored, assembly)
    rows = rows.set_axis(
        export.table.index[rows.index - 2] if isinstance(export.table, pd.DataFrame) else range(len(rows))
    )
    return Prediction(rows, scores, manifest.description.simulated, manifest.origin, empty, _remarks(assembly))
