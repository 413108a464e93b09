"""cxrfusion ablate: the main paper's grid, as DVC experiments, compared with the current parameters.

The experiments run in a copy of the project under data/, which shares its caches and reaches the cohort by a link.
So the user's own files and results are never touched, however the command ends.
"""

import hashlib
import itertools
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.approaches.plan import modalities_for
from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import load_description
from cxrfusion.cohort.inventory import cohort_stamp
from cxrfusion.commands.init import SOURCE, link_source, require_author
from cxrfusion.commands.preset import change_parameters
from cxrfusion.core import paths
from cxrfusion.core.errors import InputError
from cxrfusion.core.git import call
from cxrfusion.core.parameters import Parameters, load_parameters
from cxrfusion.core.storage import atomic, write_csv
from cxrfusion.evaluation.bootstrap import replicates
from cxrfusion.evaluation.comparison import Contender, compare
from cxrfusion.evaluation.pooled import pool
from cxrfusion.prepare.folds import load_folds

APPROACH = "hierarchical"
BASELINE = "baseline"
HOME = paths.DATA / "ablations"
WORKSPACE = HOME / "workspace"
TABLE = paths.METRICS / "ablations.csv"
_PROJECT = (
    "dvc.yaml",
    "params.yaml",
    "stages",
    "cohorts",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "plots/templates",
)
_MOST_SITES = 3

Changes = dict[str, Any]  # nested like params.yaml


def grid(parameters: Parameters, cases: Cases, factors: Sequence[str], full: bool) -> dict[str, Changes]:
    """Every cell but the baseline, by name."""
    seen = modalities_for(parameters, cases.description)
    at_sites = (
        cases.frame["site"]
        .value_counts()
        .drop(["", *(site.casefold() for site in parameters.split.external)], errors="ignore")
    )
    sites = [site for site in at_sites.index if site in map(str.casefold, parameters.split.train_sites or [site])]
    levels: dict[str, dict[str, Changes]] = {
        "backbone": {
            name: {"model": {"backbone": name}}
            for name in ("resnet18", "vgg11", "resnet_like", "vgg_like")
            if name != parameters.model.backbone and "image" in seen
        },
        "modalities": {f"{each} alone": {"modalities": [each]} for each in seen if len(seen) > 1},
        "synthesis": {
            f"synthesis {method}": {"synthesis": {"method": method}}
            for method in ("gan", "smote", "oversample", "weights", "none")
            if method != parameters.synthesis.method
        },
        "site": {
            f"without {site}": {"split": {"train_sites": [each for each in sites if each != site]}}
            for site in sites[:_MOST_SITES]
            if len(sites) > 1
        },
    }
    if not full:
        return {name: changes for factor in factors for name, changes in levels[factor].items()}
    cells = {}
    for chosen in itertools.product(*([("", {}), *levels[factor].items()] for factor in factors)):
        merged = {key: value for _, changes in chosen for key, value in changes.items()}
        if merged and not ("model" in merged and merged.get("modalities") == ["table"]):
            cells[", ".join(name for name, _ in chosen if name)] = merged
    return cells


def _fingerprint(parameters: Parameters) -> str:
    """Stands for all that a cell's result depends on, so that a rerun resumes only what is still valid."""
    digest = hashlib.sha256(parameters.model_dump_json(exclude={"approaches", "evaluation", "audit"}).encode())
    for path in [
        paths.COHORTS / f"{parameters.cohort}.yaml",
        *sorted(SOURCE.rglob("*.py")),
        *sorted(Path("stages").glob("*.py")),
    ]:
        digest.update(path.read_bytes())
    digest.update(cohort_stamp(load_description(parameters.cohort), paths.RAW / parameters.cohort).encode())
    return digest.hexdigest()


def _prepare_workspace(parameters: Parameters) -> None:
    with atomic(WORKSPACE, folder=True) as scratch:
        call(Path(), "git", "clone", "--quiet", "--shared", "--no-checkout", ".", str(scratch))
        for name in (each for each in map(Path, (*_PROJECT, "dvc.lock")) if each.exists()):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if name.is_dir() else shutil.copyfile)(name, scratch / name)
        if SOURCE.is_symlink():  # git must find it as it was committed
            link_source(scratch)
        else:
            shutil.copytree(SOURCE, scratch / SOURCE, ignore=shutil.ignore_patterns("__pycache__"))
        for name in (*paths.METRICS.glob("*.*"), *paths.PLOTS.glob("*.csv")):  # so that finished stages stay finished
            (scratch / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(name, scratch / name)
        (scratch / paths.RAW).mkdir(parents=True)
        paths.CACHE.mkdir(exist_ok=True)
        for name in {paths.CACHE, paths.RAW / parameters.cohort} - {paths.DEMO}:
            (scratch / name).symlink_to(name.resolve())
    call(WORKSPACE, "git", "reset", "--quiet")
    call(
        WORKSPACE,
        "dvc",
        "cache",
        "dir",
        "--local",
        str(Path(call(Path(), "dvc", "cache", "dir").stdout.strip()).resolve()),
    )
    require_author(WORKSPACE, Path())


def _experiment(name: str, changes: Changes, parameters: Parameters, folder: Path) -> str | None:
    """Run one cell and keep its results in `folder`. Returns why it failed, if it did."""
    shutil.copyfile(paths.PARAMS, WORKSPACE / paths.PARAMS)
    weights = parameters.model.weights and str(Path(parameters.model.weights).resolve())
    change_parameters({"approaches": [APPROACH], "model": {"weights": weights}}, WORKSPACE / paths.PARAMS)
    change_parameters(changes, WORKSPACE / paths.PARAMS)
    title = "-".join(
        [
            "ablate",
            *"".join(each if each.isascii() and each.isalnum() else " " for each in name).split(),
            folder.name[:6],
        ]
    )
    done = call(WORKSPACE, "dvc", "exp", "run", "--name", title, "evaluate", check=False)
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["it was stopped"]
        return next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), lines[-1])
    for reference in call(
        WORKSPACE, "git", "for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{title}"
    ).stdout.split():
        call(Path(), "git", "fetch", "--quiet", str(WORKSPACE), f"+{reference}:{reference}")
    with atomic(folder, folder=True) as scratch:
        shutil.copytree(WORKSPACE / paths.TRAINING / APPROACH, scratch / APPROACH)
        shutil.copytree(WORKSPACE / paths.CASES, scratch / paths.CASES.name)
        shutil.copyfile(WORKSPACE / paths.FOLDS, scratch / paths.FOLDS.name)
    return None


def _table(finished: dict[str, Path], failed: dict[str, str], parameters: Parameters) -> pd.DataFrame:
    cases = Cases.load(finished[BASELINE] / paths.CASES.name)
    folds = {name: load_folds(folder / paths.FOLDS.name) for name, folder in finished.items()}
    cells: dict[str, Contender] = {}
    rows: dict[str, dict[str, Any]] = {}
    for name, folder in finished.items():
        pooled = pool(Results.load(APPROACH, folder), cases, folds[name])
        drawn = replicates(pooled, cases.groups, parameters.evaluation.resamples, parameters.seed)
        cells[name], scores = Contender(name, pooled, drawn), pooled.scores()
        rows[name] = {key: scores[key] for key in ("auroc", "balanced_accuracy", "log_loss")}
    for test in compare([(each, cells[BASELINE]) for name, each in cells.items() if name != BASELINE], "auroc"):
        rows[test["first"]] |= {
            "auroc_difference": test["difference"],
            **{key: test[key] for key in ("low", "high", "p_corrected", "verdict")},
        }
    table = pd.DataFrame.from_dict(
        rows | {name: {"verdict": f"not run: {why}"} for name, why in failed.items()}, "index"
    )
    return table.round(4).rename_axis("experiment").reset_index().assign(cohort=cases.title)


def run(only: Sequence[str], full: bool) -> None:
    parameters = load_parameters()
    fingerprint, finished, failed = _fingerprint(parameters), {}, {}
    shutil.rmtree(WORKSPACE, ignore_errors=True)

    def attempt(name: str, changes: Changes) -> None:
        folder = HOME / hashlib.sha256(json.dumps([fingerprint, changes]).encode()).hexdigest()[:16]
        print(f"{name}: {'already done' if folder.is_dir() else 'running'}", flush=True)
        if not folder.is_dir() and not WORKSPACE.is_dir():
            _prepare_workspace(parameters)
        if not folder.is_dir() and (why := _experiment(name, changes, parameters, folder)):
            failed[name] = why
        else:
            finished[name] = folder

    attempt(BASELINE, {})
    if failed:
        raise InputError(failed[BASELINE])
    for name, changes in grid(parameters, Cases.load(finished[BASELINE] / paths.CASES.name), only, full).items():
        attempt(name, changes)
    shutil.rmtree(WORKSPACE, ignore_errors=True)
    table = _table(finished, failed, parameters)
    write_csv(TABLE, table)
    shown = table[~table["experiment"].isin(failed)].drop(columns="cohort")
    print(
        f"\n{APPROACH} on {table['cohort'][0]}",
        shown.to_string(index=False, na_rep="", float_format="{:.3f}".format),
        sep="\n",
    )
    print(*(f"{name} was not run: {why}" for name, why in failed.items()), f"The table is {TABLE}.", sep="\n")
