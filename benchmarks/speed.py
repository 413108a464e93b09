"""cxrfusion beside the plain way, step by step and whole. `make bench` runs it, into benchmarks/out/speed.json.

Both sides run as processes of their own, and their times include imports, reading and writing.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pydicom
from pydicom.uid import JPEG2000Lossless

from benchmarks.interfaces import time_interfaces
from benchmarks.study import OUT, Cost, Project, Record, public_data, study
from cxrfusion.cohort.simulate.chest import frontal_film
from cxrfusion.cohort.simulate.dicom import write_dicom
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.imputed import Imputed

FULL_SIZE, FULL_SIZE_FILMS = 3000, 10
APPROACHES = ["hierarchical", "risk", "cascade", "joint", "ensemble", "stack", "logistic"]  # those with a plain twin
_ON_ONE_FOLD = ("risk", "cascade")  # the plain way would take a quarter of an hour over five


def _plain(project: Project, *step: str) -> tuple[Cost, dict[str, Any]]:
    return project.run("python", "-m", "benchmarks.plain", *step), project.metrics("plain")


def _row(plain: Cost, ours: Cost, **quality: Any) -> dict[str, Any]:
    times = {"plain_s": plain.seconds, "ours_s": ours.seconds, "ratio": plain.seconds / ours.seconds}
    return times | {"plain_peak_mb": plain.megabytes, "ours_peak_mb": ours.megabytes} | quality


def _areas(project: Project) -> dict[str, float]:
    return {name: each["auroc"] for name, each in project.metrics("summary").items()}


def _mean(project: Project, name: str, key: str) -> float:
    return float(np.mean([each[key] for each in project.metrics(name)["folds"].values()]))


def pipeline(data: Path, record: Record) -> None:
    """The small input: 452 DICOM films of 1,024 px, with age and sex."""
    with study("rsna", data, approaches=APPROACHES) as project:
        ours = project.run("dvc", "repro", "evaluate")
        plain, areas = _plain(project, "pipeline")
        record["pipeline"] = _row(plain, ours, plain_auroc=areas, ours_auroc=_areas(project), ours_stages=ours.stages)
        matching = {
            "ingest and images": ("ingest", "images"),
            "features": ("features",),
            "impute and synthesis": ("impute", "ctgan", "cgan"),
        }
        for step, seconds in plain.stages.items():
            own = sum(each for name, each in ours.stages.items() if name.startswith(matching.get(step, step)))
            record[f"rsna: {step}"] = {"plain_s": seconds, "ours_s": own, "ratio": seconds / own}
        shutil.copytree(project.layout.metrics, OUT / "rsna", dirs_exist_ok=True)
        time_interfaces(project, ours, Record("interfaces"))


def full_size_films(record: Record) -> None:
    with study() as project:
        folder, rng = project.layout.raw / "large", np.random.default_rng(0)
        (folder / "dicom").mkdir(parents=True)
        for number in range(FULL_SIZE_FILMS):
            path = folder / f"dicom/{number}.dcm"
            write_dicom(path, frontal_film(FULL_SIZE, "lobar", 0.5, rng), str(number), datetime(2020, 1, 1), "PA", rng)
            if not (dataset := pydicom.dcmread(path)).file_meta.TransferSyntaxUID.is_compressed:
                dataset.compress(JPEG2000Lossless)
                dataset.save_as(path)
        pd.DataFrame({"id": range(FULL_SIZE_FILMS)}).eval("ill = id % 2").to_csv(folder / "table.csv", index=False)
        (project.root / "cohorts/large.yaml").write_text(
            "{table: table.csv, images: dicom, patient: id, targets: {ill: {column: ill, classes: {well: 0, ill: 1}}}}"
        )
        ours, (plain, _) = project.set(cohort="large").stages("ingest", "images"), _plain(project, "images")
        pairs = zip(Films.load(project.layout.images).at(224), np.load(project.root / "data/plain.npy"), strict=True)
        alike = np.mean([np.corrcoef(first.ravel(), second.ravel())[0, 1] for first, second in pairs])
        record["3,000 px films: ingest and images"] = _row(plain, ours, correlation_of_outputs=alike)


@contextmanager
def _wide(patients: int) -> Iterator[Project]:
    simulate = {"patients": patients, "medications": 614, "film_size": 64}
    with study(simulate=simulate, split={"holdout": 0.3}, approaches=["hierarchical"]) as project:
        project.stages("plan", "simulate", "ingest", "split")
        yield project


def wide_table(record: Record) -> None:
    """One fold. CTGAN gets under 500 training rows, where its library is quickest: from 500 it takes minutes more."""
    with _wide(2000) as project:
        ours, (plain, found) = project.stages("impute"), _plain(project, "impute")
        filled = pd.read_parquet(project.root / "data/plain.parquet").filter(like="lab_")
        holes = pd.read_parquet(project.layout.table)[filled.columns].isna()
        own = Imputed.load(project.layout.imputed / "repeat0-fold0")
        both = pd.DataFrame(own.completed, columns=own.projection.coding.names)[filled.columns]
        record["644 columns: impute"] = _row(
            plain,
            ours,
            plain_components=found["components"],
            ours_components=_mean(project, "impute", "components"),
            correlation_of_filled_values=both[holes].corrwith(filled[holes]).mean(),
        )
    with _wide(800) as project:
        project.stages("impute")
        ours, (plain, found) = project.stages("ctgan"), _plain(project, "ctgan")
        quality = {"plain_quality": found["quality"], "ours_quality": _mean(project, "ctgan", "quality")}
        record["644 columns: ctgan"] = _row(plain, ours, **quality)


def many_films(data: Path, record: Record) -> None:
    """The large input: 3,824 films."""
    with study("kermany", data, approaches=["ensemble"]) as project:
        project.set(ensemble={"features": ["lbp", "hog", "glcm", "radiomics"]})
        first = project.stages("plan", "ingest", "split", "impute", "images")
        descriptors = project.stages("features@ensemble")
        record["kermany: descriptors with radiomics"] = _row(_plain(project, "descriptors")[0], descriptors)
        project.run("git", "checkout", "params.yaml")
        project.set(cohort="kermany").stages("plan", "ctgan")
        costs = {name: project.stages(name) for name in ("cgan", *(f"features@{each}" for each in APPROACHES))}
        plain, found = _plain(project, "cgan")
        ssim = {"plain_ssim": found["ssim"], "ours_ssim": _mean(project, "cgan", "ssim")}
        record["kermany: cgan"] = _row(plain, costs["cgan"], **ssim)
        costs |= {f"train@{name}": project.stages(f"train@{name}") for name in APPROACHES}
        project.stages("evaluate")
        shutil.copytree(project.layout.metrics, OUT / "kermany", dirs_exist_ok=True)
        seconds = first.stages | {name: each.seconds for name, each in costs.items()}
        Record("stages")["kermany"] = seconds | {"descriptors": descriptors.seconds}

        def compare(name: str, title: str, ours: Cost) -> None:
            plain, found = _plain(project, "train", name)
            record[title] = _row(plain, ours, plain_auroc=found["auroc"], ours_auroc=_areas(project)[name])

        # The plain side has no synthetic cases here, so hierarchical trains again without them.
        project.set(synthesis={"method": "weights"}).stages("plan", "ctgan", "cgan")
        costs["train@hierarchical"] = project.stages("train@hierarchical")
        project.stages("evaluate")
        for name in (each for each in APPROACHES if each not in _ON_ONE_FOLD):
            compare(name, f"kermany: train@{name}", costs[f"train@{name}"])
        project.set(split={"holdout": 0.2}, approaches=list(_ON_ONE_FOLD)).stages("plan", "split", "impute")
        project.stages(*(f"features@{name}" for name in _ON_ONE_FOLD))
        costs = {name: project.stages(f"train@{name}") for name in _ON_ONE_FOLD}
        project.stages("evaluate")
        for name in _ON_ONE_FOLD:
            compare(name, f"kermany, one fold: train@{name}", costs[name])


if __name__ == "__main__":
    cohorts, results = public_data(), Record("speed")
    full_size_films(results)
    wide_table(results)
    pipeline(cohorts, results)
    many_films(cohorts, results)
