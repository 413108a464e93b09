"""cxrfusion check: read a cohort as a run would, and list every problem with its fix."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.advice import advice
from cxrfusion.cohort.cautions import cautions
from cxrfusion.cohort.description import Description, Features
from cxrfusion.cohort.frame import side_columns
from cxrfusion.cohort.ingest import Ingested, assemble, open_cohort
from cxrfusion.cohort.simulate.described import cohort_named
from cxrfusion.cohort.tables.columns import FeatureColumns, faults_text
from cxrfusion.cohort.tables.rows import read_rows
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import NOT_MEASURED, fold
from cxrfusion.commands.stage import study_here
from cxrfusion.evaluation.audit import giveaways, warning
from cxrfusion.evaluation.metrics import TOO_FEW
from cxrfusion.evaluation.sample_size import sample_size
from cxrfusion.features.weights import pin, weights_stamp
from cxrfusion.models.plan import check_approaches, networks_to_fetch, plan_training
from cxrfusion.models.predictions import label_columns
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters, load_parameters
from cxrfusion.pipeline.storage import scratch_beside, write_csv
from cxrfusion.prepare.split import make_folds

_EXAMPLES = 3


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)  # a run would fail
    warnings: list[str] = field(default_factory=list)

    def passes(self, step: Callable[[], object]) -> bool:
        try:
            step()
        except InputError as error:
            self.errors += [str(error)] if str(error) not in self.errors else []
            return False
        return True


def _usable(description: Description, target: str, table: Table, findings: Findings) -> Description | None:
    """Try each entry alone, and return the description without those that fail, so that checking can go on."""
    bare: dict[str, Any] = {
        "film": None,
        "time": None,
        "view": None,
        "site": None,
        "age": None,
        "sex": None,
        "readers": [],
        "scores": [],
    }
    own = description.targets[target]

    def reads(**keys: Any) -> None:
        trial = description.model_copy(update=bare | keys)
        read_rows(table, trial, own if trial.readers else None)
        side_columns(trial, target, table)

    def features(**kinds: list[str]) -> FeatureColumns:
        return FeatureColumns(description.model_copy(update={"features": Features(**kinds)}), target, table)

    kept: dict[str, Any] = {
        key: getattr(description, key)
        for key in bare
        if findings.passes(partial(reads, **{key: getattr(description, key)}))
    }
    labelled = findings.passes(partial(read_rows, table, description.model_copy(update=bare), own))
    names: dict[str, list[str]] = {"numeric": [], "categorical": []}
    for kind, patterns in description.features:
        for pattern in patterns:
            names[kind] += [pattern] if findings.passes(partial(features, **{kind: [pattern]})) else []
    if not findings.passes(partial(features, **names)):
        return None
    can_match = all(key in kept for key in ("film", "time") if description.images)
    kept["features"] = Features(**names)
    if kept["features"] != description.features:  # a baseline may name one of those that failed
        kept["baselines"] = {}
    return description.model_copy(update=bare | kept) if labelled and can_match else None


def _unused_cells(found: Ingested) -> pd.DataFrame:
    reading = found.reading
    cells = [
        (line, name, cell)
        for name, discarded in reading.discarded.items()
        for line, cell in reading.cells.loc[discarded, name].sort_index().items()
    ]
    cells = [each for each in (*cells, *found.assembly.summaries.unused) if fold(each[2]) not in NOT_MEASURED]
    return pd.DataFrame(cells, columns=["line", "column", "detail"]).assign(kind="cell", reason="taken as missing")


def _as_read(found: Ingested) -> pd.DataFrame:
    frame = found.cases.frame
    own = frame[["patient", "film"]].join([label_columns(found.cases), frame["group"]])
    return own.join(found.table, rsuffix=" (feature)")


def _inspect(found: Ingested, parameters: Parameters, findings: Findings, folder: Path, is_whole: bool) -> None:
    """`is_whole` says that every entry of the description could be used."""
    cases, cells = found.cases, _unused_cells(found)
    findings.errors += [faults_text(found.faults, cases.description)] if found.faults else []
    findings.warnings += [*advice(found.assembly), *cautions(found)]
    for name, group in cells.groupby("column", sort=False):
        places = ", ".join(f"line {each.line} '{each.detail}'" for each in group.head(_EXAMPLES).itertuples())
        findings.warnings.append(
            f"column '{name}' has {len(group)} value(s) taken as missing: {places}. Correct them if they are results."
        )
    findings.passes(partial(make_folds, cases, parameters.split, parameters.seed))
    patients = {
        name: cases.patients(cases.questions[at].labels == label) for name, (at, label) in cases.classes.items()
    }
    for leaf in found.flow.classes:
        if patients.get(leaf, 0) < TOO_FEW:
            findings.warnings.append(
                f"class '{leaf}' has {patients.get(leaf, 0)} patient(s), too few to judge. Check its "
                "spellings, or merge it with another."
            )
    giveaway = giveaways(cases, found.table, parameters.audit, parameters.seed)
    findings.warnings += [warning("single_feature", giveaway)] if giveaway.flagged else []
    listing, as_read = folder / f"{cases.cohort}.csv", folder / f"{cases.cohort}.cases.csv"
    write_csv(listing, pd.concat([each for each in (found.ledger.exclusions, cells) if len(each)] or [cells]))
    print(found.account(), f"{listing} lists every row, file and cell that was left out.", sep="\n")
    print(sample_size(cases, found.table, np.arange(len(cases))).in_words())
    if is_whole and not found.faults:
        write_csv(as_read, _as_read(found))
        print(f"{as_read} has each case as it was read.")


def _find_weights(approach: str, parameters: Parameters, description: Description, layout: Layout) -> None:
    plan = plan_training(approach, parameters, description)
    for network in networks_to_fetch(plan, parameters):
        weights_stamp(network, plan.weights.under(layout.root))
        pin(network, plan.weights.under(layout.root))


def check(name: str, parameters: Parameters, layout: Layout) -> Findings:
    findings, cohort = Findings(), cohort_named(name, layout, parameters)
    description = cohort.description
    if name != parameters.cohort:
        findings.warnings.append(
            f"params.yaml runs the cohort '{parameters.cohort}'. Set 'cohort: {name}' there, or pass -S cohort={name}."
        )
        parameters = parameters.model_copy(
            update={"cohort": name, "target": parameters.target if parameters.target in description.targets else None}
        )
    target = description.target_name(parameters.target)
    for approach in parameters.approaches if findings.passes(partial(check_approaches, parameters)) else ():
        findings.passes(partial(_find_weights, approach, parameters, description, layout))

    def read() -> None:
        table, folder, before = open_cohort(cohort, target), layout.data / "check", len(findings.errors)
        if usable := _usable(description, target, table, findings):
            with scratch_beside(folder, folder=True) as scratch:
                own = replace(cohort, description=usable)
                found = assemble(own, table, target, scratch, parameters.ingest, layout.cache)
                _inspect(found, parameters, findings, folder, len(findings.errors) == before)

    for suffix in ("csv", "cases.csv"):  # they would describe an earlier reading
        (layout.data / "check" / f"{name}.{suffix}").unlink(missing_ok=True)
    findings.passes(read)
    return findings


def run(name: str) -> None:
    layout = study_here().layout
    findings = check(name, load_parameters(layout.params), layout)
    print(
        "",
        *(f"warning: {each}" for each in findings.warnings),
        *(f"error: {each}" for each in findings.errors),
        sep="\n",
    )
    if findings.errors:
        sys.exit(f"A run would fail: {len(findings.errors)} error(s).")
    print("No errors: a run can start.")
