"""The default run on each public cohort: `python -m benchmarks.cohorts DATA [RUN ...]`."""

import sys
from pathlib import Path
from typing import Any

from benchmarks.study import RESULTS, Project, Record, public_data, study

_ON_TABLES = {"approaches": ["stack", "clinical", "logistic"]}
RUNS: dict[str, dict[str, Any]] = {name: {"cohort": name} for name in ("rsna", "cohen", "kermany", "pooled", "nih")}
RUNS |= {f"cohen-{target}": {"cohort": "cohen", "target": target} for target in ("icu", "survival")}
RUNS |= {name: {"cohort": name, **_ON_TABLES} for name in ("physionet", "mimic", "support", "stonybrook")}
RUNS |= {"einstein": {"cohort": "einstein"}}
RUNS |= {"einstein-replaced": {"cohort": "einstein", "impute": {"replace_outliers": True}}}


def _kept(project: Project) -> dict[str, Any]:
    """What docs/results.md draws on."""
    scores, gains = project.metrics("intervals")["out_of_fold"], project.metrics("added_value")
    gains.pop("simulated")
    return {
        "scores": {name: own["auroc"] | {"log_loss": own["log_loss"]["value"]} for name, own in scores.items()},
        "comparisons": project.metrics("comparisons")["auroc"],
        "verdict": project.metrics("verdict"),
        "flags": [name for name, check in project.metrics("audit").items() if check.get("flagged")],
        "gains": {name: {key: own.get(key) for key in ("auroc", "gain", "low", "high")} for name, own in gains.items()},
        "members": project.metrics("details")["stack"]["contributions"]["members"],
        "images": project.metrics("images"),
    }


def _run(name: str, data: Path, record: Record) -> None:
    with study(data=data, **RUNS[name]) as project:
        seconds = project.run(sys.executable, "-c", "import cxrfusion; cxrfusion.Study('.').run()").seconds
        record[name] = {"seconds": seconds, **_kept(project)}


if __name__ == "__main__":
    folder, results = public_data(), Record("cohorts", RESULTS)
    for title in sys.argv[2:] or RUNS:
        _run(title, folder, results)
