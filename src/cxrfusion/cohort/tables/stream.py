"""Tables too long to hold as cells of text, read a batch at a time."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import mode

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


def _require_sound(path: Path, batch: pa.RecordBatch, line: int, header: list[str], delimiter: str) -> None:
    mark = re.escape(delimiter)
    for column, name in zip(batch.columns, header, strict=False):
        if pc.any(pc.match_substring(column, "\n")).as_py():
            swallowed = pc.match_substring_regex(column, rf"\n([^\n{mark}]*{mark}){{{len(header) - 1}}}")
            if (row := pc.index(swallowed, True).as_py()) >= 0:
                raise InputError(f"{path}, near line {line + row}: a quotation mark under '{name}' is never closed.")
    for row in np.flatnonzero(pc.is_in(batch.column(0), pa.array(header))):
        cells = [column[row].as_py() for column in batch.columns][: len(header)]
        if cells != header and set(cells) == set(header):
            raise InputError(
                f"{path}, near line {line + row}: the header comes again, with its columns in another order."
            )


def _text_batches(
    path: Path, opening: Table, width: int, encoding: str, delimiter: str, positions: list[int]
) -> Iterator[Batch]:
    """`width` is the usual number of cells in a row, with any empty ones at its end."""
    line, names, ragged = int(opening.cells.index[0]), list(map(str, range(width))), list[list[str]]()

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        cells = next(csv.reader([row.text], delimiter=delimiter), [])
        ragged.extend([(cells + [""] * width)[:width]] * (sum(map(bool, cells)) > 1))  # and not a footer
        return "error" if any(map(str.strip, cells[len(opening.header) :])) else "skip"

    def with_ragged(reader: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in chain(reader, [None]):
            yield from [batch] if batch else []
            if rows := ragged[:]:
                del ragged[: len(rows)]
                yield pa.record_batch(list(map(pa.array, zip(*rows, strict=True))), names)

    with unpacked(path) as (_, file):
        reader = arrow_csv.open_csv(
            file,
            arrow_csv.ReadOptions(
                use_threads=False, block_size=_BLOCK, skip_rows=line - 1, column_names=names, encoding=encoding
            ),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        for batch in with_ragged(reader):
            _require_sound(path, batch, line, opening.header, delimiter)
            cells = {at: pc.utf8_trim_whitespace(batch.column(at)) for at in positions}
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
        fix = (
            NAME_THE_ENCODING
            if is_encoding
            else "Quote any value that contains the separator, and close each quotation mark."
        )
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
    rows = list(islice(rows_of(path, text, delimiter), min(_OPENING_ROWS, text.count("\n", 0, WHOLE_BELOW // 4) + 2)))
    opening = under_header(path, patient, iter(rows), is_text=True)
    width = max(len(opening.header), mode(len(cells) for _, cells in rows))
    return Stream(opening, partial(_guarded, path, partial(_text_batches, path, opening, width, found, delimiter)))
