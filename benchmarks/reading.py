"""Reading 200,000 rows, and 45,000 simulated films, beside another checkout: python -m benchmarks.reading CHECKOUT

Each side has one core, and both run at once. The look at the pixels is timed apart. It needs 5 GB of disk.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from cxrfusion import Study

_SIDE = """
import json, sys, tempfile, time
from dataclasses import replace
from pathlib import Path
from cxrfusion import Study
from cxrfusion.cohort.films import decoding
from cxrfusion.cohort.ingest import ingest

looking, look, study = [], getattr(decoding, "scores", None), Study(sys.argv[1])

def timed(film):
    start, found = time.perf_counter(), look(film)
    looking.append(time.perf_counter() - start)
    return found

decoding.scores, cohort = timed, study.cohort
changes, own = {"table": "rows.csv", "images": None} if sys.argv[2] == "rows" else {}, cohort.description
cohort = replace(cohort, description=own.model_validate(own.model_dump() | changes))
with tempfile.TemporaryDirectory() as scratch:
    start, cases = time.perf_counter(), len(ingest(cohort, None, Path(scratch), study.parameters.ingest, None).cases)
    print(json.dumps({"seconds": time.perf_counter() - start - sum(looking), "look": sum(looking), "cases": cases}))
"""


def prepare(root: Path) -> None:
    study = Study(root).configure(simulate={"patients": 45_000, "film_size": 128})
    study.simulate()
    table = pd.read_csv(study.layout.demo / "clinical.csv", dtype=str, keep_default_na=False)
    copies = [table.assign(patient_id=table["patient_id"] + f"-{copy}") for copy in range(5)]
    pd.concat(copies).head(200_000).to_csv(study.layout.demo / "rows.csv", index=False)


def compare(root: Path, other: Path, what: str) -> dict:
    alone = os.environ | {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    command, sides = [sys.executable, "-c", _SIDE, root, what], {"other": other, "this": Path(__file__).parent.parent}
    runs = {
        name: subprocess.Popen(command, env=alone | {"PYTHONPATH": str(side / "src")}, stdout=subprocess.PIPE)
        for name, side in sides.items()
    }
    found = {name: json.loads(run.communicate()[0]) for name, run in runs.items()}
    return found | {"ratio": found["this"]["seconds"] / found["other"]["seconds"]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        print(
            json.dumps({what: compare(Path(folder), Path(sys.argv[1]), what) for what in ("rows", "films")}, indent=2)
        )
