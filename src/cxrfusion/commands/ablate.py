"""cxrfusion ablate: one approach with each factor varied, as DVC experiments, against the current parameters."""

import itertools
import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.commands.stage import study_here
from cxrfusion.commands.workspace import Workspace
from cxrfusion.evaluation.bootstrap import replicates
from cxrfusion.evaluation.comparison import Contender, compare
from cxrfusion.evaluation.pooled import pool
from cxrfusion.models.contract import Approach, Changes
from cxrfusion.models.plan import plan_training
from cxrfusion.models.registry import approach_type, create
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.claim import Lock
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.graph import stages, upstream
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.stamps import digest_of
from cxrfusion.pipeline.storage import atomic, write_csv
from cxrfusion.planning import stamps
from cxrfusion.request import Request

BASELINE = "baseline"
_MOST_SITES = 3

Levels = dict[str, Changes]  # by name


def _sites(parameters: Parameters, cases: Cases) -> Levels:
    at_sites = (
        cases.frame["site"]
        .value_counts()
        .drop(["", *(site.casefold() for site in parameters.split.external)], errors="ignore")
    )
    sites = [site for site in at_sites.index if site in map(str.casefold, parameters.split.train_sites or [site])]
    rest = {site: [each for each in sites if each != site] for site in sites[:_MOST_SITES] if len(sites) > 1}
    return {f"without {site}": {"split": {"train_sites": others}} for site, others in rest.items()}


def factors_of(approach: Approach, parameters: Parameters, cases: Cases | None) -> dict[str, Levels]:
    alone = {name: {"modalities": each.modalities} for name, each in approach.config.each_modality_alone().items()}
    return approach.ablations() | {"modalities": alone, "site": _sites(parameters, cases) if cases else {}}


def grid(approach: Approach, factors: dict[str, Levels], full: bool) -> Levels:
    """Every cell but the baseline, by name."""
    if not full:
        return {name: changes for levels in factors.values() for name, changes in levels.items()}
    cells, combinations = {}, itertools.product(*([("", {}), *levels.items()] for levels in factors.values()))
    for chosen in itertools.islice(combinations, 1, None):
        names = {factor: name for factor, (name, _) in zip(factors, chosen, strict=True) if name}
        merged = {key: value for _, changes in chosen for key, value in changes.items()}
        own = create(approach.config.changed(merged.get("modalities"))).ablations()
        if all(name in own.get(factor, [name]) for factor, name in names.items()):  # without films, no trunk matters
            cells[", ".join(names.values())] = merged
    return cells


def _key(layout: Layout, approach: str, changes: Changes) -> str:
    """Stands for all that a cell's predictions depend on, so that a rerun resumes only what is still valid."""
    request = Request.of(layout, None, [approach], changes)
    # Where the GANs matter, their stamps are in that of training.
    needed = upstream(list(stages(layout, request.parameters)), f"train@{approach}") - {"ctgan", "cgan"}
    return digest_of([stamp for name, stamp in stamps(layout, request).items() if name in needed])[:16]


def _table(finished: dict[str, Trained], failed: dict[str, str], parameters: Parameters) -> pd.DataFrame:
    cells: dict[str, Contender] = {}
    rows: dict[str, dict[str, Any]] = {}
    for name, trained in finished.items():
        pooled = pool(trained.results[0], trained.cases, trained.folds)
        drawn = replicates(pooled, trained.cases.groups, parameters.evaluation.resamples, parameters.seed)
        cells[name], scores = Contender(name, pooled, drawn), pooled.scores()
        rows[name] = {key: scores[key] for key in ("auroc", "balanced_accuracy", "log_loss")}
    for test in compare([(each, cells[BASELINE]) for name, each in cells.items() if name != BASELINE], "auroc"):
        rows[test.first] |= {"auroc_difference": test.difference}
        rows[test.first] |= {key: getattr(test, key) for key in ("low", "high", "p_corrected", "verdict")}
    rows |= {name: {"verdict": f"not run: {why}"} for name, why in failed.items()}
    baseline = finished[BASELINE]
    table = pd.DataFrame.from_dict(rows, "index").round(4).rename_axis("experiment").reset_index()
    return table.assign(cohort=baseline.cases.title, approach=baseline.results[0].approach)


def _result(name: str, changes: Changes, approach: str, workspace: Workspace, folder: Path) -> Trained:
    """Run the cell, unless its results are in `folder`."""
    print(f"{name}: {'already done' if folder.is_dir() else 'running'}", flush=True)
    if not folder.is_dir():
        title = "-".join(["ablate", *re.findall("[A-Za-z0-9]+", name), folder.name[:6]])
        if why := workspace.experiment(title, {"approaches": [approach]}, changes):
            raise InputError(why)
        with atomic(folder, folder=True) as scratch:
            made, kept = workspace.layout, Layout(scratch)
            shutil.copytree(made.training, kept.training)
            shutil.copytree(made.cases, kept.cases)
            shutil.copyfile(made.folds, kept.folds)
    return Trained.load(Layout(folder), [approach])


def _approach(request: Request) -> Approach:
    name = request.parameters.approaches[0]
    plan = plan_training(name, request.parameters, request.cohort.description)
    if plan.skipped:
        raise InputError(f"'{name}' cannot run: {plan.skipped}. Name another with --approach.")
    return create(plan.candidates[0])


def run(approach: str | None, only: Sequence[str] | None, full: bool) -> None:
    study = study_here()
    layout, parameters, home = study.layout, study.parameters, study.layout.data / "ablations"
    name = approach or max(
        parameters.approaches, key=lambda each: approach_type(each, each in parameters.estimators).ablated_first
    )
    varied = _approach(study.configure(approaches=[name]).request)
    known = factors_of(varied, parameters, None)
    for factor in only or ():
        if factor not in known:
            raise InputError(
                f"'{name}' has no factor '{factor}'; --approach names another. {suggestion(factor, known)}"
            )

    with Lock(home / ".lock", home).held():
        workspace, failed = Workspace(layout, parameters, home / "workspace"), {}
        key = partial(_key, workspace.layout, name)
        finished = {BASELINE: _result(BASELINE, {}, name, workspace, home / (first := key({})))}
        factors = factors_of(varied, parameters, finished[BASELINE].cases)
        for cell, changes in grid(varied, {each: factors[each] for each in only or factors}, full).items():
            try:
                finished[cell] = _result(cell, changes, name, workspace, home / key(changes))
            except InputError as error:
                failed[cell] = str(error)
        if key({}) != first:
            raise InputError("the cohort's files or the weights changed while the cells ran. Run the command again.")
        workspace.remove()
    table, path = _table(finished, failed, parameters), layout.metrics / "ablations.csv"
    write_csv(path, table)
    shown = table[~table["experiment"].isin(failed)].drop(columns=["cohort", "approach"])
    print(
        f"\n{name} on {table['cohort'][0]}",
        shown.to_string(index=False, na_rep="", float_format="{:.3f}".format),
        sep="\n",
    )
    print(*(f"{cell} was not run: {why}" for cell, why in failed.items()), f"The table is {path}.", sep="\n")
