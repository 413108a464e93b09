"""`python -m benchmarks.plain STEP`, in a project where cxrfusion has run: that step again, from the same inputs.

It writes its measures of quality to metrics/plain.json.
"""

import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.plain.project import HERE, settings_of
from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.parameters import Parameters, load_parameters
from cxrfusion.pipeline.storage import write_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import load_folds
from cxrfusion.prepare.imputed import Imputed

# Each step imports what it needs, so that none is charged for another's libraries.


def images(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain.films import read

    folder = HERE.raw / p.cohort / "dicom"
    np.save(
        HERE.data / "plain.npy", [read(folder / name, p.images)[0] for name in Cases.load(HERE.cases).frame["film"]]
    )
    return {}


def descriptors(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain.films import descriptors

    np.save(
        HERE.data / "plain.npy",
        [
            descriptors(each, settings_of("ensemble", p).descriptor_size)
            for each in Films.load(HERE.images).at(p.images.size)
        ],
    )
    return {}


def impute(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain import tables

    table, categories = tables.coded(pd.read_parquet(HERE.table))
    for fold in load_folds(HERE.folds):
        filled = tables.impute(table, categories, fold.train, p.impute)
        components = tables.projection(filled.iloc[fold.train], categories).transform(filled)
    filled.to_parquet(HERE.data / "plain.parquet")
    return {"components": components.shape[1]}


def ctgan(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain.tables import synthetic_rows
    from cxrfusion.synthesis.balance import labels_to_add
    from cxrfusion.synthesis.resample import oversample
    from cxrfusion.synthesis.rows import table_quality

    cases, found = Cases.load(HERE.cases), []
    for fold in load_folds(HERE.folds):
        table, labels = Imputed.load(HERE.imputed / fold.name), cases.labels[fold.train]
        coding, wanted = table.projection.coding, labels_to_add(cases.tree, labels, p.synthesis.max_ratio)
        rows = pd.DataFrame(table.completed[fold.train], columns=coding.names)
        made = synthetic_rows(rows, list(rows.columns[~coding.numeric]), labels, wanted, p.ctgan)
        found.append(table_quality(rows.to_numpy()[oversample(labels, np.tile(wanted, 3), 0)], made.to_numpy(), coding))
    return {"quality": np.mean([each["quality"] for each in found])}


def cgan(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain.networks import film_gan
    from cxrfusion.synthesis.films import likeness
    from cxrfusion.synthesis.plan import Synthetic

    cases, films, found = Cases.load(HERE.cases), Films.load(HERE.images).at(p.cgan.size), []
    leaves = 3 * np.eye(len(cases.tree.leaves))
    for fold in load_folds(HERE.folds):
        draw = film_gan(films[fold.train], leaves[cases.labels[fold.train]], cases.labels[fold.train], p.cgan)
        made, held = Synthetic.load(HERE.ctgan, fold.name), fold.validation[:200]
        assert made
        np.save(HERE.data / "plain.npy", draw(leaves[made.labels]))
        found.append(likeness(films[held], draw(leaves[cases.labels[held]])).ssim)
    return {"ssim": np.mean(found)}


def train(p: Parameters, approach: str) -> dict[str, Any]:
    from benchmarks.plain.approaches import Work
    from benchmarks.plain.pipeline import auroc
    from benchmarks.plain.tables import coded
    from cxrfusion.models.registry import create
    from cxrfusion.models.sources import load_plan

    cases, table = Cases.load(HERE.cases), coded(pd.read_parquet(HERE.table))[0].to_numpy()
    extractors = create(load_plan(approach, HERE).candidates[0]).extractors()
    stored = [np.load(HERE.inputs / approach / f"{each.key}.npy").astype("f4") for each in extractors]
    features, works = {approach: stored or [Films.load(HERE.images).at(settings_of("cascade", p).size)]}, []
    for fold in load_folds(HERE.folds):
        own = Imputed.load(HERE.imputed / fold.name)
        projected = own.projection.scaled(own.completed), own.projection.components(own.completed)
        works.append(Work(p, cases.tree, fold, cases.labels, cases.groups, features, table, *projected))
    return {"auroc": auroc(works, approach)}


def pipeline(p: Parameters) -> dict[str, Any]:
    from benchmarks.plain.pipeline import run

    return run(p)


warnings.simplefilter("ignore")
steps: dict[str, Any] = {each.__name__: each for each in (images, descriptors, impute, ctgan, cgan, train, pipeline)}
write_json(HERE.metrics / "plain.json", steps[sys.argv[1]](load_parameters(HERE.params), *sys.argv[2:]))
