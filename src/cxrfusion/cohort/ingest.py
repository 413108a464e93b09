"""From a raw export to cases. Every row and file ends as a case or as an exclusion with a reason."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.advice import advice
from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.baselines import baseline_columns
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Cohort
from cxrfusion.cohort.eligibility import drop_anonymous, keep_eligible
from cxrfusion.cohort.export import completed, main_table
from cxrfusion.cohort.filmless import filmless_rows, worth_keeping
from cxrfusion.cohort.flow import Flow
from cxrfusion.cohort.frame import case_frame, side_columns
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.looked import save_looked
from cxrfusion.cohort.tables.columns import Reading, faults_text, require_declared_columns
from cxrfusion.cohort.tables.faults import Fault
from cxrfusion.cohort.tables.ids import require_patient
from cxrfusion.cohort.tables.shape import require_wide, why_empty
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import fold
from cxrfusion.cohort.timed.known import Test
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Ingest
from cxrfusion.pipeline.storage import atomic, write_csv


@dataclass(frozen=True)
class Ingested:
    cases: Cases
    table: pd.DataFrame  # the feature columns, a row for each case
    reading: Reading  # the same by line, with the cells as written and the rows without a film
    assembly: Assembly
    flow: Flow
    faults: list[Fault]

    def save(self, layout: Layout) -> None:
        self.assembly.save_films(layout.films, layout.masks)
        write_csv(layout.exclusions, self.ledger.exclusions)
        save_looked(self.assembly.archive, layout.looked)
        self.cases.save(layout.cases)
        with atomic(layout.table) as scratch:
            self.table.to_parquet(scratch, index=True)

    @property
    def ledger(self) -> Ledger:
        return self.assembly.ledger

    def account(self) -> str:
        """For the terminal only, since it names files."""
        lines = [f"{self.cases.title}: {len(self.cases)} cases from {self.flow.patients} patients"]
        lines += [f"  {count:>6}  {leaf}" for leaf, count in self.flow.classes.items()]
        lines += [f"  {count:>6}  {text}" for text, count in self.flow.unlabelled.items()]
        lines += [f"The event is '{self.cases.focus}'."] * bool(self.cases.horizon)
        lines += [f"  {count:>6}  films put right: {change}" for change, count in self.flow.put_right.items()]
        lines += self.ledger.account()
        lines += ["The tables:"] * bool(self.flow.tables)
        lines += [f"  {count:>6}  {text}" for text, count in self.flow.tables.items()]
        lines += ["Cells that were not taken as written:", *cells] if (cells := self._changed_cells()) else []
        if count := len(self.cases.filmless):
            lines.append(f"{count} of the rows left out have values but no film. They are no cases, but may train.")
        return "\n".join([*lines, *self.flow.cautions])

    def _changed_cells(self) -> list[str]:
        columns = defaultdict(list)
        for name, counts in self.flow.cells.items():
            for kind in counts:
                columns[kind].append(name)
        return [
            f"  {sum(self.flow.cells[name][kind] for name in names):>6}  {kind}: {listed(names)}"
            for kind, names in columns.items()
        ]


def open_cohort(cohort: Cohort, target: str | None) -> Table:
    cohort.sources()
    shelf = Shelf(cohort.description, cohort.folder)
    return completed(main_table(shelf, cohort.description.target_name(target)), shelf)


def ingest(cohort: Cohort, target: str | None, scratch: Path, settings: Ingest, cache: Path | None) -> Ingested:
    """Working copies of the films go to `scratch`, which must outlive the result's `save`."""
    found = assemble(cohort, open_cohort(cohort, target), target, scratch, settings, cache)
    if found.faults:
        raise InputError(faults_text(found.faults, cohort.description))
    return found


def assemble(
    cohort: Cohort, table: Table, target_name: str | None, scratch: Path, settings: Ingest, cache: Path | None
) -> Ingested:
    """As `ingest`, but columns with two meanings are returned as `faults`."""
    description = cohort.description
    name = description.target_name(target_name)
    target = description.targets[name]
    if not description.measurements:
        require_declared_columns(description, table)
    assembly = Assembly(table, Shelf(description, cohort.folder), name, target)
    ledger, sides = assembly.ledger, side_columns(description, name, table)
    drop_anonymous(ledger)
    require_patient(table, ledger.rows["patient"], description, assembly.features.names)

    # Films are dealt out before labels are looked at, so that no stay inherits the film of an unlabelled one.
    named = ledger.rows.index
    if description.images and len(ledger.rows):
        assembly.pair(cohort.folder / description.images, scratch, settings.max_side, cache, sides.values())
    paired = ledger.rows
    if description.measurements:  # whose tests these keys may name too
        assembly.measure(scratch)
        require_declared_columns(description, table, assembly.summaries.names)
    if len(ledger.rows):
        keep_eligible(ledger, target, assembly.archive, settings.duplicate_similarity)

    rows = ledger.rows
    tree = target.tree if target.findings and len(rows) else target.tree.keeping(set(rows["leaf"]))
    if len(tree.leaves) < 2:
        fault = (
            f"every case of target '{name}' is '{tree.leaves[0]}'."
            + f" Is the horizon in the unit of '{target.duration}', and within the follow-up?" * bool(target.horizon)
            if len(rows)
            else f"no row of {table.path} became a case."
        )
        raise InputError("\n".join([fault, *ledger.account(), *advice(assembly)]))
    has_table = "table" in description.modalities
    bare = filmless_rows(assembly.rows.loc[assembly.timed(named)], paired, target, tree.leaves if has_table else ())
    # Read together, so that both take a column's decimal mark and unit alike.
    reading = assembly.read(rows.index.append(bare.index))
    doubted = reading.values[assembly.features.names].drop(columns=assembly.features.as_written).select_dtypes("number")
    require_wide(table, assembly.rows["patient"], doubted, table.own_names(target.label_columns))
    faults = reading.faults or _empty_features(assembly, reading.values.loc[rows.index])
    # A test may have been taken only of patients who are no cases.
    tests = {key: test for key, test in assembly.summaries.tests.items() if _is_taken(test, reading.values, rows.index)}
    columns = [*assembly.features.names, *(column for test in tests.values() for column in test.columns.values())]
    values, bare_values = (reading.values.loc[each.index, columns].reset_index(drop=True) for each in (rows, bare))
    kept = worth_keeping(bare_values, values)

    if description.masks:
        assembly.add_masks(cohort.folder / description.masks)
    frame, own_faults = case_frame(assembly, rows, tree.leaves, sides)
    filmless, bare_values = (each[kept].reset_index(drop=True) for each in (bare, bare_values))
    discards = {name: share for name, share in reading.discarded.mean().items() if share}
    focus, units = target.focus_among(tree.leaves), reading.units
    about = (discards, units, tests, baseline_columns(description, table, columns, tests))
    cases = Cases(cohort.name, name, description, tree, focus, frame, filmless, bare_values, *about)
    return Ingested(cases, values, reading, assembly, _flow(assembly, cases, reading), faults + own_faults)


def _is_taken(test: Test, values: pd.DataFrame, lines: pd.Index) -> bool:
    own = {summary: values.loc[lines, name] for summary, name in test.columns.items()}
    return any(cells.any() if summary == "count" else cells.count() for summary, cells in own.items())


def _empty_features(assembly: Assembly, values: pd.DataFrame) -> list[Fault]:
    empty = [name for name in values if name in assembly.features.named and values[name].isna().all()]
    return [Fault(f"the feature '{name}' is empty in every case. {why_empty(assembly.table, name)}") for name in empty]


def _flow(assembly: Assembly, cases: Cases, reading: Reading) -> Flow:
    rows, archive, description = assembly.ledger.rows, assembly.archive, assembly.description
    leaves = () if cases.findings else description.targets[cases.target].tree.leaves
    unknown = {each.finding or each.unknown_name: int((each.labels == UNKNOWN).sum()) for each in cases.questions}
    ids = None if description.table else assembly.table.column(description.patient, "patient")[rows.index]
    return Flow(
        cases=len(rows),
        patients=rows["patient"].map(fold).nunique(),
        groups=rows["group"].nunique(),
        classes=dict.fromkeys(leaves, 0) | cases.counts,
        excluded=assembly.ledger.counts(),
        filmless_rows_for_training=len(cases.filmless),
        rows=len(assembly.table.cells),
        files=len(archive.headers) if archive else 0,
        patients_left_out=assembly.ledger.patients_left_out(),
        files_left_out=assembly.ledger.files_left_out(archive.headers if archive else ()),
        views=dict(Counter(rows["view"]).most_common()) if archive else {},
        cells=reading.counts,
        put_right=Counter(each for changes in assembly.put_right().values() for each in changes),
        tables={**assembly.table.counts, **assembly.summaries.counts},
        unknown=+Counter(unknown),
        films_without_patient=0 if ids is None else ((ids == rows["film"]) & (ids == rows["patient"])).sum(),
    )
