"""What a description allows, but may well make the scores too high."""

from collections.abc import Iterator

import numpy as np

from cxrfusion.cohort.ingest import Ingested
from cxrfusion.cohort.survey.columns import Column
from cxrfusion.cohort.tables.criteria import absent_exceptions

_HEAVY = 10  # cases that one stands for


def _later_features(found: Ingested) -> Iterator[str]:
    description, table, cells = found.cases.description, found.assembly.table, found.reading.cells
    columns = [Column(name, cells[name]) for name in cells]
    if any(entry.columns and description.is_in_main_table(entry) for entry in description.measurements):
        columns += [
            Column(name, table.cells[table.position(name, "columns")]) for name in found.cases.tests if table.has(name)
        ]
    if later := [column.name for column in columns if column.is_later]:
        yield (
            f"by their names, these features are outcomes or were recorded during the stay: {', '.join(later)}. "
            "Take out any that was not known at the time of the prediction."
        )


def _timing(found: Ingested) -> Iterator[str]:
    cases, description = found.cases, found.cases.description
    target = description.targets[cases.target]
    if (found.assembly.summaries.end > 0).any() and not (target.event_time or target.duration):
        yield (
            "the target has no 'event_time', so a patient whose outcome came before the measurements' window closed is "
            "kept, and her few values may give it away. Name that time, unless no outcome came so early."
        )
    if not all(entry.window_hours for entry in description.measurements):
        yield "some measurements have no 'time' or 'elapsed', so all their values are used, however late."
    if not description.images and (count := cases.frame.dropna(subset="time").duplicated(["patient", "time"]).sum()):
        yield f"{count} case(s) have the patient and the time of another. If two exports overlap, keep one row of each."
    if (weight := cases.weights(np.arange(len(cases))).max()) > _HEAVY:
        yield (
            f"so few patients were followed to the horizon that each stands for {weight:.0f}, which makes the scores "
            "unsteady. Choose an earlier horizon."
        )


def _idle_criteria(found: Ingested) -> Iterator[str]:
    table = found.assembly.table
    for name, entries in found.cases.description.targets[found.cases.target].where.items():
        for value in absent_exceptions(table.column(name, "where"), entries) if table.has(name) else ():
            yield f"'where' leaves out rows whose '{name}' is '{value}', but none is. Several are [\"!= A\", \"!= B\"]."


def cautions(found: Ingested) -> list[str]:
    return [*_later_features(found), *_timing(found), *_idle_criteria(found)]
