"""cxrfusion check: read a cohort as a run would, and list every problem with its fix."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.cohort.description import Cohort, Description, Features
from cxrfusion.cohort.ingest import Ingested, ingest
from cxrfusion.cohort.ledger import UNLISTED
from cxrfusion.cohort.tables.columns import FeatureColumns, Reading, age_and_sex
from cxrfusion.cohort.tables.numbers import NOT_MEASURED
from cxrfusion.cohort.tables.rows import read_rows
from cxrfusion.cohort.tables.table import Table, read_table
from cxrfusion.cohort.text import fold
from cxrfusion.commands.stage import study_here
from cxrfusion.evaluation.audit import Auditor, warning
from cxrfusion.evaluation.metrics import TOO_FEW
from cxrfusion.features.weights import pin
from cxrfusion.models.plan import check_approaches, plan_features, plan_training
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters, load_parameters
from cxrfusion.pipeline.storage import scratch_beside, write_csv
from cxrfusion.prepare.split import make_folds

_EXAMPLES = 3
# By a word of the reason. An exclusion without an entry is what the description asks for.
_FIXES = {
    "not found": "Add the file, or correct its name in the table.",
    "several": "Give the film's path in the 'film' column, or name a 'time' column.",
    "no film named": "Fill in the film's name.",
    "no usable film": "Check that the table's ids are the films' PatientID, or name a 'film' column.",
    "matches no row": "Add its row, if it belongs to the cohort.",
    "time window": "Check the times, or widen 'window_hours'.",
    "readable time": "Write the time as a whole date.",
    "precede": "Give the row and its event a readable time.",
    "unreadable": "Export the film again.",
    "blank": "Export the film again.",
    UNLISTED: "List the spelling under 'classes', if it belongs to one.",
    "no label": "Fill in the label, if it is known.",
    "different labels": "Correct the label.",
    "patient id": "Fill in the id.",
}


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
    }
    own = description.targets[target]

    def reads(**keys: Any) -> None:
        trial = description.model_copy(update=bare | keys)
        read_rows(table, trial, own if trial.readers else None)
        age_and_sex(trial, target, table)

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
            findings.passes(lambda: names[kind].extend(features(**{kind: [pattern]}).names))  # noqa: B023
    # A column may be ambiguous alone and clear beside the others, so one is blamed only once all fail together.
    while True:
        try:
            features(**names).read(table.cells.index, [{}] * len(table.cells))
            break
        except InputError as error:
            findings.errors.append(str(error))
            blamed = {name for each in names.values() for name in each if f"'{name}'" in str(error)}
            names = {kind: [name for name in each if blamed and name not in blamed] for kind, each in names.items()}
    can_match = all(key in kept for key in ("film", "time") if description.images)
    return (
        description.model_copy(update=bare | kept | {"features": Features(**names)}) if labelled and can_match else None
    )


def _exclusions(found: Ingested) -> list[str]:
    lines = []
    for (kind, reason), group in found.ledger.exclusions.groupby(["kind", "reason"]):
        if fix := next((text for word, text in _FIXES.items() if word in reason), None):
            if reason == UNLISTED:
                places = [
                    f"'{spelling}' ({len(rows)}, from line {rows['line'].iloc[0]})"
                    for spelling, rows in group.groupby("detail")
                ]
            else:
                places = [
                    f"line {each.line} {each.film}".strip() if kind == "row" else each.film
                    for each in group.itertuples()
                ]
            most = 5 * _EXAMPLES if reason == UNLISTED else _EXAMPLES
            lines.append(
                f"{len(group)} {kind}(s) left out, {reason}: "
                f"{', '.join(places[:most])}{' and more' * (len(places) > most)}. {fix}"
            )
    return lines


def _unreadable_cells(reading: Reading) -> pd.DataFrame:
    cells = [
        (line, name, cell)
        for name, discarded in reading.discarded.items()
        for line, cell in reading.cells.loc[discarded, name].sort_index().items()
        if fold(cell) not in NOT_MEASURED
    ]
    return pd.DataFrame(cells, columns=["line", "column", "detail"]).assign(kind="cell", reason="not a number")


def _inspect(found: Ingested, parameters: Parameters, findings: Findings, listing: Path) -> None:
    cases, cells = found.cases, _unreadable_cells(found.reading)
    findings.warnings += _exclusions(found)
    for name, group in cells.groupby("column", sort=False):
        places = ", ".join(f"line {each.line} '{each.detail}'" for each in group.head(_EXAMPLES).itertuples())
        findings.warnings.append(
            f"column '{name}' has {len(group)} value(s) taken as missing: {places}. Correct them if they are results."
        )
    findings.passes(partial(make_folds, cases, parameters.split, parameters.seed))
    patients = cases.frame.groupby("label")["group"].nunique().set_axis(cases.tree.leaves)
    for leaf in found.flow.classes:
        if patients.get(leaf, 0) < TOO_FEW:
            findings.warnings.append(
                f"class '{leaf}' has {patients.get(leaf, 0)} patient(s), too few to judge. Check its "
                "spellings, or merge it with another."
            )
    giveaway = Auditor(cases, parameters.audit, parameters.seed).single_feature(found.table)
    findings.warnings += [warning("single_feature", giveaway)] if giveaway.flagged else []
    write_csv(listing, pd.concat([each for each in (found.ledger.exclusions, cells) if len(each)] or [cells]))
    print(found.account(), f"{listing} lists every row, file and cell that was left out.", sep="\n")


def _find_weights(approach: str, parameters: Parameters, description: Description, layout: Layout) -> None:
    plan = plan_features(plan_training(approach, parameters, description), layout.root)
    for network in plan.networks:
        pin(network, plan.weights.under(layout.root))


def check(name: str, parameters: Parameters, layout: Layout) -> Findings:
    findings, cohort = Findings(), Cohort.named(name, layout)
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
        table = read_table(cohort.sources()["table"], description.patient, description.sheet)
        if usable := _usable(description, target, table, findings):
            with scratch_beside(layout.data / "check", folder=True) as scratch:
                found = ingest(replace(cohort, description=usable), target, scratch, parameters.ingest, layout.cache)
                _inspect(found, parameters, findings, layout.data / "check" / f"{name}.csv")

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
