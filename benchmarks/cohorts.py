"""The default run on each public cohort: `python -m benchmarks.cohorts DATA [RUN ...]`.

Each run's report is left in benchmarks/out/reports.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.study import OUT, RESULTS, Project, Record, public_data, study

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
        "cases": project.metrics("cohort")["cases"],
        "scores": {name: own["auroc"] | {"log_loss": own["log_loss"]["value"]} for name, own in scores.items()},
        "verdict": project.metrics("verdict"),
        "flags": [name for name, check in project.metrics("audit").items() if check.get("flagged")],
        "gains": {name: {key: own.get(key) for key in ("auroc", "gain", "low", "high")} for name, own in gains.items()},
        "images": project.metrics("images"),
    }


def _run(name: str, data: Path, record: Record) -> None:
    with study(data=data, **RUNS[name]) as project:
        stages = project.sharing_cache().run("dvc", "repro").stages
        print(", ".join(f"{stage} {seconds:.0f} s" for stage, seconds in stages.items()))
        shutil.copytree(project.layout.report, OUT / "reports" / name, dirs_exist_ok=True)
        record[name] = _kept(project)


if __name__ == "__main__":
    folder, results = public_data(), Record("cohorts", RESULTS)
    for title in sys.argv[2:] or RUNS:
        _run(title, folder, results)
