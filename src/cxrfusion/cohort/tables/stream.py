"""Tables too long to hold as cells of text, read a batch at a time."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from cxrfusion.cohort.tables.delimited import FORMULA, NAME_THE_ENCODING, decoded, delimiter_of, rows_of
from cxrfusion.cohort.tables.formats import is_text, unpacked
from cxrfusion.cohort.tables.frames import beside_commas
from cxrfusion.cohort.tables.table import Table, frame_table, read_table, under_header
from cxrfusion.pipeline.errors import InputError, brief

WHOLE_BELOW = 2 * 1024**2  # bytes of text, unpacked
_BLOCK = 16 * 1024**2
_OPENING_ROWS = 5000

Batch = tuple[np.ndarray, dict[int, pa.Array]]  # the lines, and by position the cells of some columns


@dataclass(frozen=True)
class Stream:
    opening: Table  # the first rows, or all
    batches: Callable[[list[int]], Iterator[Batch]]  # of the columns at these positions


def whole(table: Table) -> Stream:
    def batches(positions: list[int]) -> Iterator[Batch]:
        cells = {at: pa.array(map(beside_commas, table.cells[at]), pa.string()) for at in positions}
        yield table.cells.index.to_numpy(), cells

    return Stream(table, batches)


def _text_batches(path: Path, opening: Table, encoding: str, delimiter: str, positions: list[int]) -> Iterator[Batch]:
    line, width = int(opening.cells.index[0]), len(opening.header)

    def ragged(row: arrow_csv.InvalidRow) -> str:
        cells = next(csv.reader([row.text], delimiter=delimiter), [])
        return "skip" if sum(map(bool, map(str.strip, cells))) <= 1 else "error"  # such as a footer

    with unpacked(path) as (_, file):
        reader = arrow_csv.open_csv(
            file,
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK,
                skip_rows=line - 1,
                column_names=list(map(str, range(width))),
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=ragged),
            arrow_csv.ConvertOptions(
                include_columns=list(map(str, positions)), column_types=dict.fromkeys(map(str, positions), pa.string())
            ),
        )
        for batch in reader:
            cells = {at: pc.utf8_trim_whitespace(batch[str(at)]) for at in positions}
            for at in (at for at in positions if pc.any(pc.starts_with(cells[at], "=")).as_py()):
                cells[at] = pc.replace_substring_regex(cells[at], FORMULA, r"\1")
            yield np.arange(line, line := line + len(batch)), cells


def _parquet_batches(path: Path, positions: list[int]) -> Iterator[Batch]:
    file, line = parquet.ParquetFile(path), 2
    names = {at: file.schema_arrow.names[at] for at in positions}
    for batch in file.iter_batches(500_000, columns=list(names.values())):
        cells = {at: pc.cast(batch[name], pa.string()).fill_null("") for at, name in names.items()}
        for at in (at for at in positions if pa.types.is_floating(batch[names[at]].type)):
            cells[at] = pc.replace_substring_regex(cells[at], r"^(-?\d+\.\d{3})$", r"\10")  # as `beside_commas`
        yield np.arange(line, line := line + len(batch)), cells


def _guarded(path: Path, batches: Callable[[list[int]], Iterator[Batch]], positions: list[int]) -> Iterator[Batch]:
    try:
        yield from batches(positions)
    except (pa.ArrowException, UnicodeError) as error:
        is_encoding = isinstance(error, UnicodeError) or re.search("UTF-?8", str(error))
        fix = NAME_THE_ENCODING if is_encoding else "Give each row a cell for each column, and quote any separator."
        raise InputError(f"{path} is not a readable table ({brief(error)}). {fix}") from None


def open_stream(path: Path, patient: str | None, sheet: str | None = None, encoding: str | None = None) -> Stream:
    """A short file, and any that is neither text nor Parquet, is read whole like every other table."""
    with unpacked(path) as (suffix, file):
        start = file.read(WHOLE_BELOW)
        if len(start) == WHOLE_BELOW and start.startswith(b"PAR1") and suffix == path.suffix.lower():
            first = next(parquet.ParquetFile(path).iter_batches(_OPENING_ROWS)).replace_schema_metadata()
            opening = frame_table(first.to_pandas(types_mapper=pd.ArrowDtype), path)
            return Stream(opening, partial(_guarded, path, partial(_parquet_batches, path)))
        if len(start) < WHOLE_BELOW or not is_text(suffix, start):
            return whole(read_table(path, patient, sheet, encoding))
        # Only text beyond ASCII shows its encoding.
        start += file.readline() if b"\0" not in start else b""
        blocks = iter(lambda: file.read(WHOLE_BELOW) + file.readline(), b"")
        telling = b"" if b"\0" in start or not start.isascii() else next((x for x in blocks if not x.isascii()), b"")
    text, found = decoded(path, start + telling, encoding)
    delimiter = delimiter_of(text, patient)
    # A quarter of the lines, at most, so that a row that was cut short is not among them.
    rows = islice(rows_of(path, text, delimiter), min(_OPENING_ROWS, text.count("\n", 0, WHOLE_BELOW // 4) + 2))
    opening = under_header(path, patient, rows, is_text=True)
    return Stream(opening, partial(_guarded, path, partial(_text_batches, path, opening, found, delimiter)))
