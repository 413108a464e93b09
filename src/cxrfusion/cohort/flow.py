"""metrics/cohort.json. It goes into git, so it holds aggregates only."""

from collections.abc import Mapping

from cxrfusion.pipeline.records import Record


class Flow(Record):
    """From the export to the cases."""

    cases: int
    patients: int
    groups: int
    classes: dict[str, int]
    excluded: dict[str, int]  # by "row: REASON" or "file: REASON"
    filmless_rows_for_training: int
    rows: int
    files: int
    views: dict[str, int]
    cells: Mapping[str, dict[str, int]]  # by column, those that were not plain numbers
    put_right: dict[str, int]  # cases whose film was a negative, or turned
