"""A prediction, or the reason why not, for every row of a table."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.tables.columns import DICOM, Reading
from cxrfusion.cohort.text import UNMATCHED
from cxrfusion.models.attention import film_maps
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.novelty import unlike_values
from cxrfusion.models.predictions import call_columns, named_findings
from cxrfusion.models.reasons import reasons
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.errors import InputError, listed, unwinding
from cxrfusion.pipeline.git import keep_out_of_git
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.storage import atomic
from cxrfusion.prediction.export import Export
from cxrfusion.prediction.intake import take_in
from cxrfusion.prediction.new_cases import NewCases, new_cases
from cxrfusion.prediction.screening import empty_columns, filled
from cxrfusion.report.attention import overlay

UNLIKE_FILM = "unlike the training films: is it a frontal chest film?"
_MOST_NAMED = 5
_BATCH = 256  # cases that are explained at once
_USUAL = 0.95  # of the training patients


@dataclass(frozen=True)
class Prediction:
    rows: pd.DataFrame  # one for each row of the table, in its order
    scores: dict[str, Any] | None  # if the table has labels
    simulated: bool  # whether the model was trained on simulated patients
    origin: str  # which approach, cohort and target the model came from
    empty_columns: list[str]  # the model's columns in which no row has a value
    remarks: list[str]  # on the files as a whole
    new_cases: NewCases | None = field(repr=False)  # if the table has labels
    lines: pd.Index = field(repr=False)  # in the file, of each of `rows`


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
        marks[UNLIKE_FILM] = model.reference.films.unlike(inputs.films)
    if "image" in model.manifest.modalities and not inputs.films:
        marks["scored without a film"] = np.ones(len(inputs), bool)
    if model.manifest.description.simulated:
        marks["the model was trained on simulated patients"] = np.ones(len(inputs), bool)
    return [
        "; ".join([*(text for text, rows in marks.items() if rows[case]), *own]) for case, own in enumerate(cell_notes)
    ]


def _about(model: SavedModel, given: Floats) -> Iterator[tuple[int, Ints, Ints]]:
    """What explanations are of, in batches: a question, some cases, and for each a leaf.

    That is the likeliest finding, the focus of two classes, or else the call.
    """
    question = given[:, :, 1].argmax(0)
    is_binary = len(model.tree.leaves) == 2
    leaves = (
        np.full(len(question), model.tree.leaves.index(model.manifest.focus)) if is_binary else model.call(given)[0]
    )
    for (position, _), rows in (
        pd.Series(question).groupby([question, np.arange(len(question)) // _BATCH]).indices.items()
    ):
        yield position, rows, leaves[rows]


def _why(model: SavedModel, inputs: Inputs, given: Floats, most: int) -> list[str]:
    found = [""] * len(inputs)
    for question, rows, leaves in _about(model, given):
        if (effects := model.effects(own := inputs.take(rows), question)) is None:
            raise InputError(f"this '{model.manifest.approach}' model cannot say which values moved a prediction.")
        for row, leaf, text in zip(
            rows, leaves, reasons(effects, own.table, leaves, model.shares[question], most), strict=True
        ):
            name = model.manifest.findings[question] if model.manifest.findings else model.tree.leaves[leaf]
            found[row] = f"towards {name}: {text}" * bool(text)
    return found


def _write_maps(model: SavedModel, inputs: Inputs, given: Floats, lines: pd.Index, folder: Path) -> list[str]:
    """The first fold model's map for the call or the likeliest finding, in a file named by the line."""
    keep_out_of_git(folder / "line*.png")
    names, called = [f"line{line}.png" for line in lines], model.call(given)[0]
    for question, rows, leaves in _about(model, given):
        own, leaves = model.for_fold(0, inputs.take(rows)), leaves if model.manifest.findings else called[rows]
        if (maps := film_maps(model.folds[0][0][question], own, leaves)) is None or inputs.films is None:
            raise InputError(
                f"this '{model.manifest.approach}' model has no convolutional network or zones to give maps."
            )
        for row, each in zip(rows, maps, strict=True):
            with atomic(folder / names[row]) as scratch:
                Image.fromarray(overlay(inputs.films[row], each)).save(scratch, "PNG")
    return names


# The first line of a file of these rows. A column that the user has added makes the file hers.
HEADER = rb"patient,film,predicted,(p_[^,]*,|\"p_[^\"]*\",)+(path,)?conformal_set,note(,why)?(,grad_cam)?\r?\n"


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
    model: SavedModel,
    export: Export,
    judged_by: Parameters | None,
    coverage: float = 0.9,
    grad_cam: str | Path | None = None,
    why: int = 0,
) -> Prediction:
    """Without `judged_by`, whose `evaluation` and `seed` are used, no label is read."""
    if not 0 < coverage < 1:
        raise InputError(f"the coverage must lie between 0 and 1, and is {coverage}.")
    if isinstance(why, bool) or why < 0:
        raise InputError(f"'why' is how many values to list for each case, such as 5, and is {why}.")

    def part(inputs: Inputs, given: Floats, seen: Bools, lines: Sequence[int]) -> pd.DataFrame:
        notes = _notes(model, inputs, seen, [cell_notes[line] for line in lines])
        rows = _scored_cases(model, inputs, given, notes, coverage).set_axis(lines)
        return rows.assign(why=_why(model, inputs, given, why)) if why else rows

    with unwinding(), tempfile.TemporaryDirectory() as scratch:
        intake = take_in(model, export, bool(judged_by), Path(scratch))
        assembly = intake.assembly
        parts, new, cell_notes = [], None, _cell_notes(model, intake.reading)
        if intake.inputs:
            inputs, lines = model.with_features(intake.inputs, export.cache), assembly.ledger.rows.index
            given, digests = model.probabilities(inputs), inputs.films.digests() if inputs.films else []
            for line, changes in assembly.put_right().items():
                cell_notes[line] += [f"film put right: {each}" for each in changes]
            parts.append(part(inputs, given, np.isin(digests or [""] * len(inputs), model.reference.seen), lines))
            if grad_cam:
                parts[0]["grad_cam"] = _write_maps(model, inputs, given, lines, Path(grad_cam))
            if judged_by and assembly.target:
                new = new_cases(model, intake, given, digests, judged_by)
        if bare := intake.filmless:
            parts.append(part(bare, model.probabilities(bare), np.zeros(len(bare), bool), intake.filmless_lines))
    scored = assembly.ledger.rows[["patient", "film"]].join(
        pd.concat(parts) if parts else _scored(model, model.shares[:, None][:, :0], [], coverage), how="outer"
    )
    manifest, empty = model.manifest, empty_columns(model, intake.reading)
    rows = _in_table_order(scored, assembly)
    index = export.table.index[rows.index - 2] if isinstance(export.table, pd.DataFrame) else range(len(rows))
    about = manifest.description.simulated, manifest.origin, empty, _remarks(assembly)
    return Prediction(rows.set_axis(index), new.scores(coverage) if new else None, *about, new, rows.index)
