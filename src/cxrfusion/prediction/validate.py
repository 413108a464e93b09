"""`validate`: a saved model on a described cohort, with its predictions, metrics and report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.cohort.tables.columns import faults_text
from cxrfusion.evaluation.added_value import added_value
from cxrfusion.evaluation.bootstrap import with_intervals
from cxrfusion.evaluation.external import focus_calibration
from cxrfusion.evaluation.rivals import score_rival
from cxrfusion.models.predictions import label_columns
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.git import keep_out_of_git
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.records import write_metrics
from cxrfusion.pipeline.storage import read_json, write_csv
from cxrfusion.prediction import recalibration
from cxrfusion.prediction.export import Export
from cxrfusion.prediction.new_cases import SEEN_FILM, SEEN_VALUES, NewCases
from cxrfusion.prediction.predict import Prediction, score
from cxrfusion.prediction.validation_page import Recalibrated, ValidationRun, document, in_words
from cxrfusion.report.flow import row_reasons
from cxrfusion.report.manuscript import write_manuscript
from cxrfusion.report.page import write_page
from cxrfusion.report.style import styled

_METRICS = "metrics.json"


@dataclass(frozen=True)
class Validated:
    metrics: dict[str, Any]  # as in metrics.json
    rows: pd.DataFrame  # as in predictions.csv
    report: Path
    verdict: str


def _scorable(found: Prediction, name: str, is_named: bool) -> NewCases:
    if not (new := found.new_cases):
        unscored = found.rows["note"].value_counts().index[0] if found.rows["predicted"].isna().all() else None
        raise InputError(
            f"no row of the cohort '{name}' got a prediction, most often with the note: {unscored}."
            if unscored
            else (
                f"the cohort '{name}' has no labels in the column that its target names. Correct that, or use "
                "`cxrfusion predict`."
            )
        )
    if len(new.cases) and new.cases.horizon and not len(new.labelled.cases):
        raise InputError(
            f"no new patient of the cohort '{name}' was followed to the horizon of {new.cases.horizon:g}, so the risk "
            "there cannot be known. Check the unit of time, or train a model with a shorter horizon."
        )
    if not len(new.labelled.cases):
        reasons = "".join(f"\n  {count:>6}  {why}" for why, count in row_reasons(new.excluded).items())
        raise InputError(
            f"the cohort '{name}' has no labelled patient who is new to the model. Rows left out:{reasons}"
        )
    manifest = new.model.manifest
    is_known = name in (manifest.cohort, *(each.cohort for each in manifest.recalibrations)) and is_named
    if is_known and not new.left_out.isin([SEEN_FILM, SEEN_VALUES]).any():
        raise InputError(
            f"this model has learnt from a cohort called '{name}', and cannot tell which patients it has seen. If "
            "these are others, give their cohort another name."
        )
    if new.faults:
        raise InputError(faults_text(new.faults, new.cases.description))
    return replace(new, cases=replace(new.cases, cohort=name))


def _rows(found: Prediction, new: NewCases) -> pd.DataFrame:
    """A label stands only beside a prediction that was scored, so that the scores can be had again from this."""
    rows, labels = found.rows.set_axis(found.lines), label_columns(new.cases).set_axis(new.lines)
    left_out = ("not in the scores: " + new.left_out + "; ").reindex(rows.index, fill_value="")
    notes = (left_out + rows["note"]).str.removesuffix("; ")
    who = ["patient", "film"]
    return rows[who].join([labels, rows.drop(columns=who).assign(note=notes)]).reset_index(drop=True)


def _recalibrated(new: NewCases) -> Recalibrated | str:
    if why := recalibration.too_few(new.cases):
        return why
    cases, resampling = new.cases, new.resampling
    pooled = new.pooled(recalibration.cross_fitted(new)).labelled(cases)
    loss = with_intervals(pooled, cases.groups, resampling.of(pooled))["log_loss"]
    after = {"log_loss": loss} | focus_calibration(pooled, cases, resampling)
    return Recalibrated(recalibration.fitted_on(new, cases.frame.index.to_numpy()), after, pooled)


def validate(
    model: SavedModel,
    cohort: str | Mapping[str, Any],
    name: str,
    layout: Layout,
    parameters: Parameters,
    recalibrate: Path | None,
    same_units: Collection[str],
) -> Validated:
    if (folder := layout.validation / name).parent != layout.validation or name == "..":
        raise InputError(f"'{name}' is no name for a cohort. For cohorts/NAME.yaml, give just NAME.")
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _METRICS).is_file():
        raise InputError(f"{folder} holds files that are no earlier validation's. Move them.")
    if recalibrate:
        recalibration.require_free(recalibrate, model.folder)
    cache = layout.cache if layout.receipts.is_dir() else None  # only a folder in which a study has run has one
    found = score(model, Export(cohort=cohort, same_units=same_units, root=layout.root, cache=cache), parameters)
    new = _scorable(found, name, isinstance(cohort, str))
    cases, better = new.cases, _recalibrated(new)
    if recalibrate and isinstance(better, str):
        raise InputError(f"the model cannot be recalibrated to '{name}': {better}.")
    rivals = {each: score_rival(each, new.pooled(new.given), cases, []) for each in cases.description.scores}
    gains, rows = (
        added_value(new.pooled(new.given), rivals, cases, parameters.evaluation, new.resampling),
        _rows(found, new),
    )
    run = ValidationRun(new, better, gains, found)

    keep_out_of_git(folder)
    metrics = {"model": found.origin, **new.validation.model_dump(), "rows": new.rows, "excluded": new.excluded}
    metrics |= {
        "added_value": gains,
        "recalibrated": {"undefined": better}
        if isinstance(better, str)
        else better.after | {"calibrations": better.step.calibrations},
    }
    write_metrics(folder / _METRICS, metrics, cases.simulated)
    write_csv(folder / "predictions.csv", rows)
    with styled():
        write_page(content := document(run), folder)
        write_manuscript(content, folder / "manuscript.docx")
    if recalibrate:
        recalibration.save_recalibrated(new, recalibrate)
    return Validated(read_json(folder / _METRICS), rows, folder / "index.html", "\n".join(in_words(run)))
