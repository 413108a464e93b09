"""The simulated cohort as a hospital would hand it over: an untidy table and a folder from the PACS."""

from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cxrfusion.cohort.simulate.chest import frontal_film, lateral_film
from cxrfusion.cohort.simulate.dicom import write_dicom
from cxrfusion.cohort.simulate.folder import STRAY, move_in
from cxrfusion.cohort.simulate.patients import DISEASES, draw_patients
from cxrfusion.cohort.simulate.shortcuts import plant, with_marker
from cxrfusion.pipeline.parameters import Simulate
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.pipeline.storage import scratch_beside
from cxrfusion.pipeline.workers import spread_items

_FIRST_VISIT = datetime(2020, 3, 1)
_TIME = "%Y-%m-%d %H:%M"
_DETECTION_LIMITS = {"lab_procalcitonin": 0.05, "lab_crp": 3, "lab_d_dimer": 0.2}


class _Exposure(NamedTuple):
    patient: str
    taken: datetime
    view: str
    pattern: str
    extent: float
    marker: bool
    seed: int  # two exposures with one seed are the same film


def simulate(settings: Simulate, folder: Path) -> None:
    rng = np.random.default_rng(settings.seed)
    hidden, record = draw_patients(settings.patients, settings.medications, rng)
    plant(settings.shortcut, hidden, record, np.random.default_rng(derive_seed(settings.seed, "shortcut")))
    hidden["patient"] = [f"SIM{number:06}" for number in range(1, len(hidden) + 1)]
    hidden["visit"] = _FIRST_VISIT + pd.to_timedelta(rng.integers(0, 730 * 1440, len(hidden)), "min")
    hidden["seed"] = [derive_seed(settings.seed, "film", number) for number in hidden.index]
    hidden, record = _add_returns(hidden, record, rng)

    with scratch_beside(folder, folder=True) as scratch:
        table = _untidy(_table(hidden, record, rng), rng)
        if settings.timed_labs:
            draws = _draws(hidden, record, np.random.default_rng(derive_seed(settings.seed, "draws")))
            draws.to_csv(scratch / "labs.csv", index=False, date_format=_TIME)
            table = table.drop(columns=table.filter(like="lab_"))
        table.to_csv(scratch / "clinical.csv", index=False, encoding="utf-8-sig")
        exposures = _exposures(hidden, settings.shortcut, rng)
        jobs = [(scratch / "dicom" / f"{each.taken:%Y}" / f"IM{i:06}.dcm", each) for i, each in enumerate(exposures)]
        list(spread_items(partial(_write, size=settings.film_size), jobs, "Drawing films"))
        (scratch / "dicom" / "Thumbs.db").write_bytes(STRAY)
        move_in(scratch, folder)


def _some(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(count, max(1, round(share * count)), replace=False)


def _add_returns(
    hidden: pd.DataFrame, record: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Some survivors come back with the same illness, and a few patients were registered twice."""
    survivors = hidden[~hidden["died"]]
    again = survivors.iloc[_some(len(survivors), 0.03, rng)]
    again = again.assign(visit=again["visit"] + timedelta(days=12), seed=again["seed"] + 1)
    twice = hidden.iloc[_some(len(hidden), 0.005, rng)]
    twice = twice.assign(patient=twice["patient"] + "b")
    later, labs = record.loc[again.index].copy(), record.filter(like="lab_").columns
    later[labs] = (later[labs] * rng.lognormal(0, 0.04, later[labs].shape)).round(2)
    return (
        pd.concat([hidden, again, twice], ignore_index=True),
        pd.concat([record, later, record.loc[twice.index]], ignore_index=True),
    )


def _table(hidden: pd.DataFrame, record: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    def spelt(leaves: pd.Series) -> list[str]:
        return [rng.choice(DISEASES[leaf].spellings) if leaf else "" for leaf in leaves]

    death = hidden["visit"] + pd.to_timedelta(rng.gamma(2, 100, len(hidden)), "h")
    first = {
        "patient_id": hidden["patient"],
        "visit_time": hidden["visit"].dt.strftime(_TIME),
        "hospital": hidden["site"],
    }
    last = {
        "radiologist": spelt(hidden["call"]),
        "finding": spelt(hidden["leaf"]),
        "admitted": np.where(hidden["admitted"], "Y", "N"),
        "survival": np.where(hidden["died"], "N", "Y"),
        "death_time": death.dt.strftime(_TIME).where(hidden["died"], ""),
    }
    cells = record.map(lambda value: value if isinstance(value, str) else "" if np.isnan(value) else f"{value:g}")
    for lab, limit in _DETECTION_LIMITS.items():
        cells.loc[record[lab] < limit, lab] = f"<{limit}"
    large = record["lab_ferritin"] >= 1000
    cells.loc[large, "lab_ferritin"] = record.loc[large, "lab_ferritin"].map("{:,.1f}".format)
    return pd.concat([pd.DataFrame(first), cells, pd.DataFrame(last)], axis=1)


def _draws(hidden: pd.DataFrame, record: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The labs at arrival, some again within the day, and some days later, by when those who die have got far worse."""
    first = record.filter(like="lab_").stack().rename_axis(["visit", "test"]).reset_index(name="result")
    parts = []
    for share, earliest, latest, spread, worsening in ((1, -2, 2, 0, 1), (0.5, 4, 23, 0.1, 1), (0.3, 25, 96, 0.2, 3)):
        own = first[rng.random(len(first)) < share]
        visits, hours = hidden.loc[own["visit"]], rng.uniform(earliest, latest, len(hidden))[own["visit"]]
        results = own["result"] * rng.lognormal(0, spread, len(own)) * np.where(visits["died"], worsening, 1)
        drawn = (visits["visit"] + pd.to_timedelta(hours, "h")).to_numpy()
        parts.append(own.assign(patient_id=visits["patient"].to_numpy(), drawn=drawn, result=results.round(3)))
    return pd.concat(parts).sort_values("drawn", kind="stable")[["patient_id", "drawn", "test", "result"]]


def _untidy(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    count = len(table)
    for lab in table.filter(like="lab_"):
        table.loc[_some(count, 0.004, rng), lab] = rng.choice(["pending", "?", "haemolysed"])
    shouted = _some(count, 0.05, rng)
    table.loc[shouted, "finding"] = table.loc[shouted, "finding"].str.upper() + " "
    table.loc[_some(count, 0.05, rng), "sex"] = table["sex"].str.lower()
    table.loc[_some(count, 0.01, rng), "finding"] = "todo"
    table.loc[_some(count, 0.002, rng), "patient_id"] = ""
    return pd.concat([table, table.iloc[_some(count, 0.01, rng)]]).sort_values("visit_time", kind="stable")


def _exposures(hidden: pd.DataFrame, shortcut: str | None, rng: np.random.Generator) -> list[_Exposure]:
    count = len(hidden)
    hours = rng.normal(2, 6, count).clip(-30, 30)
    hours[_some(count, 0.015, rng)] += 120
    views = rng.choice(["PA", "AP"], count)
    if shortcut == "acquisition":
        views = np.where(hidden["marked"], "AP", "PA")
    views[_some(count, 0.01, rng)] = "LL"
    exposures = [
        _Exposure(row.patient, row.visit + timedelta(hours=delay), str(view), row.pattern, row.extent, marker, row.seed)
        for row, delay, view, marker in zip(
            hidden.itertuples(), hours, views, hidden["marked"] & (shortcut == "background"), strict=True
        )
    ]
    return exposures + [exposures[index]._replace(view="LL") for index in _some(count, 0.02, rng)]


def _write(job: tuple[Path, _Exposure], size: int) -> None:
    path, exposure = job
    rng = np.random.default_rng(exposure.seed)
    lateral = exposure.view == "LL"
    film = lateral_film(size, rng) if lateral else frontal_film(size, exposure.pattern, exposure.extent, rng)
    path.parent.mkdir(parents=True, exist_ok=True)
    film = with_marker(film) if exposure.marker else film
    write_dicom(path, film, exposure.patient, exposure.taken, exposure.view, rng)
