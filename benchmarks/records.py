"""Ingesting long tables of measurements, and imputing wide ones: python -m benchmarks.records [MILLIONS ...]

The invented labs are laid out like MIMIC-IV's, with 500 rows for each stay and 100 tests. Each size is ingested in a
process of its own, and so is the same calculation in plain pandas, which checks nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from cxrfusion import Study
from cxrfusion.prepare.tables import TableModel

_EACH, _TESTS, _AT_ONCE = 500, 100, 2000
_DESCRIPTION = """
table: stays.csv
patient: id
time: admitted
measurements: {table: labs.csv, time: drawn, name: item, value: value, window_hours: [-24, 24]}
targets: {death: {column: died, classes: {survived: [0], died: [1]}}}
"""
_SIDES = {
    "ours": "from cxrfusion import Study; Study('.').configure('labs').ingest()",
    "pandas": """
import pandas as pd
labs = pd.read_csv("data/raw/labs/labs.csv", parse_dates=["drawn"])
labs = labs.merge(pd.read_csv("data/raw/labs/stays.csv", parse_dates=["admitted"]))
labs = labs[(labs["drawn"] - labs["admitted"]).abs() <= pd.Timedelta(hours=24)].sort_values("drawn", kind="stable")
labs.groupby(["id", "item"])["value"].agg(["first", "last", "min", "max", "mean", "count"]).unstack()
""",
}


def write_cohort(root: Path, rows: int) -> None:
    rng, count, folder = np.random.default_rng(0), rows // _EACH, root / "data/raw/labs"
    folder.mkdir(parents=True)
    (root / "cohorts").mkdir()
    (root / "cohorts/labs.yaml").write_text(_DESCRIPTION)
    starts = np.datetime64("2110-01-01T00:00:00") + 60 * rng.integers(5 * 10**7, size=count)
    stays = pd.DataFrame({"id": 10**7 + np.arange(count), "admitted": starts, "died": rng.integers(2, size=count)})
    stays.to_csv(folder / "stays.csv", index=False)
    with (folder / "labs.csv").open("wb") as file:
        for first in range(0, count, _AT_ONCE):
            stay = np.repeat(np.arange(first, min(first + _AT_ONCE, count)), _EACH)
            item = rng.integers(_TESTS, size=len(stay))
            labs = {
                "id": 10**7 + stay,
                "drawn": starts[stay] + 60 * rng.integers(-12 * 60, 4 * 24 * 60, len(stay)),
                "item": 50_800 + item,
                "value": rng.lognormal(1 + item / 25, 0.3).round(2),
                "unit": pa.repeat("mg/dL", len(stay)),
            }
            csv.write_csv(pa.table(labs), file, csv.WriteOptions(include_header=not first))


def measure(code: str, root: Path) -> dict[str, float]:
    start, process = (
        time.perf_counter(),
        subprocess.Popen([sys.executable, "-c", code], cwd=root, stdout=subprocess.DEVNULL),
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"seconds": round(time.perf_counter() - start, 1), "peak_gb": round(usage.ru_maxrss / 2**20, 2)}


def imputing(columns: int, root: str) -> float:
    """One fold of 2,560 patients, with a fifth of every column missing."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2560, 20)) @ rng.normal(size=(20, columns)) + rng.normal(size=(2560, columns))
    table = pd.DataFrame(values).mask(rng.random(values.shape) < 0.2).add_prefix("x")
    start = time.perf_counter()
    TableModel.fit(table, Study(root).parameters.impute, 0).apply(table)
    return round(time.perf_counter() - start, 1)


if __name__ == "__main__":
    for millions in map(int, sys.argv[1:] or [2, 20]):
        with tempfile.TemporaryDirectory() as folder:
            write_cohort(Path(folder), millions * 10**6)
            sides = {name: code for name, code in _SIDES.items() if name == "ours" or millions <= 50}
            print(
                json.dumps({"millions": millions} | {name: measure(code, Path(folder)) for name, code in sides.items()})
            )
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps({"seconds to impute": {columns: imputing(columns, folder) for columns in (100, 400, 1600)}}))
