"""A table of measurements in DuckDB, as a row of text for each value, so that its length is not bound by memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.sources import Measurements
from cxrfusion.cohort.tables.draws import measured_columns
from cxrfusion.cohort.tables.shape import unit_column
from cxrfusion.cohort.tables.stream import Batch, Stream
from cxrfusion.cohort.tables.table import Table
from cxrfusion.pipeline.errors import InputError, brief

MAX_VALUES = 500_000_000
BETWEEN_KEYS = "\t"
_FIELDS = ("patient", "stay", "day", "clock", "test", "value", "unit")
# It may fetch nothing, and so sends nothing.
_SETTINGS = {"memory_limit": "1500MB", "autoinstall_known_extensions": False, "autoload_known_extensions": False}
_ISO = r"^(\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?)?$"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
_STAMP = rf"^(?P<day>.*?)(?:[ T]+(?P<clock>{_CLOCK}(?:{ZONE})?))?$"


def _day_and_clock(stamps: pa.Array) -> dict[str, pa.Array]:
    """Apart, each has few distinct cells to read."""
    if pc.all(pc.match_substring_regex(stamps, _ISO)).as_py():  # cutting is ten times as quick as searching
        return {"day": pc.utf8_slice_codeunits(stamps, 0, 10), "clock": pc.utf8_slice_codeunits(stamps, 11)}
    coded = pc.dictionary_encode(stamps)
    parts = pc.extract_regex(coded.dictionary, f"(?s){_STAMP}")
    return {name: parts.field(name).take(coded.indices) for name in ("day", "clock")}


@dataclass
class Store:
    connection: duckdb.DuckDBPyConnection
    headings: dict[str, str] = field(default_factory=dict)  # by field, what the table calls its column
    aliases: dict[str, list[str]] = field(default_factory=dict)  # by a wide table's test, all that it answers to
    starts: dict[int, str] = field(default_factory=dict)  # each file, by the line that its own are counted on from
    count: int = 0
    _last_line: int = 0

    def add(self, stream: Stream, entry: Measurements, description: Description, keys: list[str]) -> None:
        """`keys` are the columns that tie a value to one of its patient's cases."""
        table: Table = stream.opening
        clocks = entry.clock_columns
        names = {"patient": entry.patient or description.patient, **dict(zip(("day", "clock"), clocks, strict=False))}
        if entry.name and entry.value:
            names |= {"test": entry.name, "value": entry.value}
            names |= {"unit": unit} if (unit := entry.value_unit or unit_column(table)) else {}
        fields = {name: table.position(column, "measurements") for name, column in names.items()}
        stays = [table.position(column, "measurements") for column in keys]
        tests = {at: table.header[at] for at in measured_columns(table, entry, description)}
        self.headings |= {name: table.header[at] for name, at in fields.items()}
        self.aliases |= {name: table.names_of(name) for name in tests.values()}
        start = self._last_line
        self.starts[start] = table.path.name

        def insert(batch: Batch) -> None:
            lines, cells = batch
            blank = pa.repeat("", len(lines))
            own = dict.fromkeys(_FIELDS, blank) | {name: cells[at] for name, at in fields.items()}
            own |= _day_and_clock(own["day"]) if entry.time and len(clocks) == 1 else {}
            own |= {"stay": pc.binary_join_element_wise(*(cells[at] for at in stays), BETWEEN_KEYS)} if stays else {}
            # Files that were joined end to end repeat their header.
            is_row = pc.not_equal(own["patient"], table.header[fields["patient"]])
            parts = [own | {"test": pa.repeat(name, len(lines)), "value": cells[at]} for at, name in tests.items()]
            for part in parts or [own]:
                has_any = pc.or_(pc.not_equal(part["value"], ""), pc.not_equal(own["test"], ""))
                rows = pa.table({"line": lines + start, **part}).filter(pc.and_(is_row, has_any))
                self.count += len(rows)
                self.connection.from_arrow(rows).insert_into("raw")
            self._last_line = int(np.max(lines + start, initial=self._last_line))

        for batch in stream.batches(sorted({*fields.values(), *stays, *tests})):
            insert(batch)
            if self.count > MAX_VALUES:
                raise InputError(f"{table.path} has more than {MAX_VALUES:,} values, which is the limit.")

    def distinct(self, name: str) -> pd.DataFrame:
        """Each `cell` of a field with its number of `rows`, indexed by the first line that has it."""
        query = f"SELECT min(line) AS line, {name} AS cell, count(*) AS rows FROM raw GROUP BY cell ORDER BY line, cell"
        return self.frame(query).set_index("line")

    def cells(self, distinct: pd.DataFrame, name: str) -> pd.Series:
        """Under the column's own name, for messages."""
        return distinct["cell"].rename(self.headings.get(name, name))

    def frame(self, query: str, *values: object) -> pd.DataFrame:
        return self.connection.sql(query, params=values).to_arrow_table().to_pandas()

    def keep(self, name: str, frame: pd.DataFrame) -> None:
        self.connection.from_arrow(pa.Table.from_pandas(frame, preserve_index=False)).create(name)


@contextmanager
def open_store(scratch: Path) -> Iterator[Store]:
    """What does not fit in memory goes under `scratch`, and is removed afterwards."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            with duckdb.connect(Path(folder, "values.duckdb"), config=_SETTINGS) as connection:  # type: ignore[arg-type]
                connection.execute("SET enable_progress_bar = false")
                connection.execute(f"CREATE TABLE raw (line BIGINT, {', '.join(f'{each} TEXT' for each in _FIELDS)})")
                yield Store(connection)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError(f"there is no room for the measurements under {scratch} ({brief(error)}).") from None
