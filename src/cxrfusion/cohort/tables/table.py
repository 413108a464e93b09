"""Reading a clinical table, as it was saved, into cells of text."""

import csv
import io
import itertools
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import charset_normalizer
import pandas as pd

from cxrfusion.cohort.tables.header import find_header
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.errors import InputError, suggestion

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
HEADER_WITHIN = 50  # rows of titles and notes that may stand above the header
DELIMITERS = ",;\t|"

Row = tuple[int, list[str]]  # the line in the file, and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    cells: pd.DataFrame  # text; indexed by the line in the file, columns by position

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            positions.setdefault(fold(name), []).append(position)
        positions.pop("", None)
        return positions

    def has(self, name: str) -> bool:
        return fold(name) in self._positions

    def column(self, name: str, key: str) -> pd.Series:
        """The cells of the column that the description's `key` calls `name`."""
        found = self._positions.get(fold(name), [])
        if not found:
            raise _no_column(self.path, name, key, self.header)
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns called '{name}'. Rename all but one.")
        return self.cells[found[0]].rename(self.header[found[0]])

    def matching(self, pattern: str, key: str) -> list[pd.Series]:
        """The columns that a name selects. `*` is the only wildcard, since units contain the others."""
        if "*" not in pattern or fold(pattern) in self._positions:
            return [self.column(pattern, key)]
        glob = fold(pattern).replace("[", "[[]").replace("?", "[?]")
        if names := [name for name in self._positions if fnmatchcase(name, glob)]:
            return [self.column(name, key) for name in names]
        raise _no_column(self.path, pattern, key, self.header)


def _no_column(path: Path, name: str, key: str, header: list[str]) -> InputError:
    hint = suggestion(name, [each[:60] for each in header if each])
    return InputError(f"{path} has no column '{name}' ('{key}' in the cohort's description). {hint}")


def read_table(path: Path, patient: str | None, sheet: str | None = None) -> Table:
    """Read CSV, TSV or xlsx. The header is the fullest early row that has the `patient` column, if that is known."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 1024**3} GB for a table.")
    rows = _sheet_rows(path, patient, sheet) if zipfile.is_zipfile(path) else _text_rows(path, patient)
    top = list(itertools.islice(rows, HEADER_WITHIN if patient else 5 * HEADER_WITHIN))
    if not any(any(cells) for _, cells in top):
        raise InputError(f"{path} is empty.")
    start = (
        max(range(len(top)), key=lambda index: _header_rank(top[index][1], patient))
        if patient
        else find_header([cells for _, cells in top], HEADER_WITHIN)
    )
    if start is None:
        raise InputError(f"{path} seems to have no header above its patients' rows. Add a row that names the columns.")
    header = [" ".join(name.split()) for name in top[start][1]]
    if patient and not _header_rank(header, patient)[0]:
        raise _no_column(path, patient, "patient", header)
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")

    body: dict[int, list[str]] = {}
    for line, cells in itertools.chain(top[start + 1 :], rows):
        if not any(cells):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. "
                "Quote any value that contains the separator."
            )
        body[line] = cells[: len(header)] + [""] * (len(header) - len(cells))
        if len(body) > MAX_ROWS:
            raise InputError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit.")
    if not body:
        raise InputError(f"{path} has a header but no rows.")
    return Table(path, header, pd.DataFrame(list(body.values()), index=list(body), dtype=object))


def _header_rank(cells: list[str], patient: str | None) -> tuple[bool, int]:
    if patient is None:
        return False, sum(any(map(str.isalpha, cell)) for cell in cells)
    return fold(patient) in map(fold, cells), sum(map(bool, cells))


def _best_rank(rows: Iterable[list[str]], patient: str | None) -> tuple[bool, int]:
    top = itertools.islice(rows, HEADER_WITHIN)
    return max((_header_rank(cells, patient) for cells in top), default=(False, 0))


def _text_rows(path: Path, patient: str | None) -> Iterator[Row]:
    decoded = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"], threshold=1
    ).best()
    text = str(decoded)
    if decoded is None or "\0" in text:
        raise InputError(f"{path} is not a readable table. Save it as CSV (UTF-8) or xlsx.")
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEADER_WITHIN))
    line = 1
    try:
        delimiter = max(DELIMITERS, key=lambda each: _best_rank(csv.reader(lines, delimiter=each), patient))
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from None


def _sheet_rows(path: Path, patient: str | None, sheet: str | None) -> Iterator[Row]:
    import openpyxl

    def cells_of(name: str) -> Iterator[list[str]]:
        book[name].reset_dimensions()  # some writers declare a size that hides rows
        for row in book[name].iter_rows(values_only=True):
            yield ["" if cell is None else str(cell).strip() for cell in row]

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        names = [each.title for each in book.worksheets]
        if sheet is not None and sheet not in names:
            raise InputError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, names)}")
        fitting = [sheet] if sheet else [name for name in names if _best_rank(cells_of(name), patient)[0]]
        if len(fitting) > 1:
            raise InputError(f"{path}: sheets {fitting} all have '{patient}'. Set 'sheet' in the description.")
        yield from enumerate(cells_of((fitting or names)[0]), start=1)
    except (KeyError, ValueError, SyntaxError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable xlsx file ({error}). Save it again, or as CSV.") from None
