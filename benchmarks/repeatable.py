"""Whether a seed gives the same models on this machine's device: `python -m benchmarks.repeatable`.

It runs the simulated demo twice in each setting, without DVC, and names each output that differs.
"""

import tempfile
import time
from pathlib import Path

import cxrfusion
from cxrfusion.pipeline.runtime import device
from cxrfusion.pipeline.storage import content_digest

SMALL = {"simulate": {"patients": 300}, "split": {"folds": 2}}
SETTINGS = {
    "the defaults": {},
    "networks that train whole": {
        "approaches": ["hierarchical", "joint"],
        "model": {"backbone": "vgg_like"},
        "hierarchical": {"small_size": 72, "epochs": 5},
        "cgan": {"size": 48, "generator": "paper"},
        "joint": {"fine_tune": True, "epochs": 2},
    },
}


def outputs(changes: dict) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        start, data = time.perf_counter(), Path(folder, "data")
        cxrfusion.Study(folder).run(**SMALL | changes)
        print(f"That took {time.perf_counter() - start:.0f} s.")
        paths = [data / "ctgan", data / "synthetic", *sorted(data.glob("models/*")), data.parent / "metrics"]
        return {path.name: content_digest(path) for path in paths}


if __name__ == "__main__":
    for title, changes in SETTINGS.items():
        first, second = outputs(changes), outputs(changes)
        print(f"On {device()}, with {title}, these differ:", [name for name in first if first[name] != second[name]])
