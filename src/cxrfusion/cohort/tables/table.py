"""Reading a clinical table, as it was saved, into cells of text."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.delimited import shifted_row
from cxrfusion.cohort.tables.formats import open_table
from cxrfusion.cohort.tables.frames import cell_text, frame_rows
from cxrfusion.cohort.tables.header import HEADER_WITHIN, Row, column_names, find_header, rank
from cxrfusion.cohort.text import ByColumn, fits, fold, fold_label
from cxrfusion.pipeline.errors import InputError, suggestion

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
UNNAMED = "column {}"  # what a description calls a column without a name, by its place from the left
_PRESSURES = ("systolic", "diastolic")
PRESSURE = re.compile(r"^(\d{2,3}) ?/ ?(\d{2,3})(?: ?\(\d+\))?(?: ?mm ?hg)?$", re.IGNORECASE)

Replacements = Mapping[str, str | None]


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[list[str]]  # for each column, its name and then any others that it answers to
    cells: pd.DataFrame  # text; indexed by the line in the file, columns by position
    values: ByColumn[Replacements] = field(default_factory=lambda: ByColumn({}))
    notes: tuple[str, ...] = ()  # on how it was put together. They name rows, so they are for the terminal only
    counts: Mapping[str, int] = field(default_factory=dict)  # the aggregates of those
    # For a table that had a row for each draw, and now has one for each case:
    draws: "Table | None" = None  # as it was
    varying: Mapping[int, str] = field(default_factory=dict)  # by position, how a column differs within a case
    drawn: frozenset[int] = frozenset()  # the positions of the columns that are filled in at a draw

    @cached_property
    def header(self) -> list[str]:
        return [name or UNNAMED.format(position + 1) for position, (name, *_) in enumerate(self.names)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        own: dict[str, list[int]] = {}
        others: dict[str, list[int]] = {}
        for position, (_, *aliases) in enumerate(self.names):
            own.setdefault(fold(self.header[position]), []).append(position)
            for alias in set(map(fold, filter(None, aliases))):
                others.setdefault(alias, []).append(position)
        return others | own

    def has(self, name: str) -> bool:
        return fold(name) in self._positions or self.whole_of(name) != name

    def whole_of(self, name: str) -> str:
        """The column that a name such as `bp systolic` is half of. Any other name is its own whole."""
        whole, _, half = name.rpartition(" ")
        is_half = fold(name) not in self._positions and half in _PRESSURES and fold(whole) in self._positions
        return whole if is_half else name

    def names_of(self, name: str) -> list[str]:
        """All that a column answers to."""
        whole = self.whole_of(name)
        return [name, whole, *(each for at in self._positions.get(fold(whole), []) for each in self.names[at] if each)]

    def column(self, name: str, key: str) -> pd.Series:
        """The cells of the column that the description's `key` calls `name`."""
        if (whole := self.whole_of(name)) != name:
            cells, half = self.column(whole, key), _PRESSURES.index(name.rpartition(" ")[2])
            alone = cells.mask(cells.str.match(r"\d") & bool(half), "")  # `80` and `80/palp` are systolic
            return self.replaced(
                cells.str.extract(PRESSURE)[half].fillna(alone).rename(f"{cells.name} {_PRESSURES[half]}")
            )
        if (position := self.position(name, key)) in self.varying:
            raise InputError(f"{self.path}: {self.varying[position]}")
        return self.replaced(self.cells[position].rename(self.header[position]))

    def position(self, name: str, key: str) -> int:
        found = self._positions.get(fold(name), [])
        if not found:
            raise _no_column(self.path, name, key, self.header)
        if len(found) > 1:
            both = [self.header[position] for position in found[:2]]
            fix = "Rename all but one." if fold(both[0]) == fold(both[1]) else f"Name one, such as '{both[0]}'."
            raise InputError(f"{self.path} has {len(found)} columns called '{name}'. {fix}")
        return found[0]

    def renamed(self, new_names: Mapping[str, str]) -> "Table":
        """The table as the description's `rename` calls its columns."""
        new = {at: name for old, name in new_names.items() for at in self._positions.get(fold(old), [])}
        return replace(self, names=[[new[at]] if at in new else names for at, names in enumerate(self.names)])

    def selected(self, pattern: str, key: str) -> list[str]:
        """The columns that a name selects: by `*`, or as the heading above several."""
        return self.matching(pattern) or [str(self.column(pattern, key).name)]

    def matching(self, pattern: str) -> list[str]:
        positions = self._positions.get(fold(pattern))
        if positions is None and "*" in pattern:
            positions = [at for at, (name, *_) in enumerate(self.names) if name and fits(fold(name), pattern)]
        return [self.header[at] for at in positions or ()]

    def own_names(self, names: Iterable[str | None]) -> set[str]:
        """Folded, these names and those that the header gives their columns."""
        folded = {fold(name) for name in names if name}
        return folded | {fold(self.header[at]) for name in folded for at in self._positions.get(name, [])}

    def halves(self, name: str) -> list[str]:
        """A column of blood pressures, such as `120/80`, is two."""
        cells = self.column(name, "features")
        written = pd.Series(cells.iloc[:5000].unique(), dtype=object)
        if not written.str.contains("/", regex=False).any():
            return [name]
        pairs = written[written.str.contains(r"\d")].str.extract(PRESSURE).iloc[:, :2].astype(float)
        is_pressure = ((pairs[0] > pairs[1]) & (pairs[0] >= 50)).mean() > 0.5
        return [f"{name} {half}" for half in _PRESSURES] if is_pressure else [name]

    def with_column(self, frame: pd.DataFrame, name: str, key: str) -> "Table":
        """The table with the column of this name from a frame of numbers by line."""
        if (own := next((each for each in frame if fold(each) == fold(name)), None)) is None:
            raise _no_column(self.path, name, key, [*self.header, *frame])
        values = frame[own].reindex(self.cells.index)
        return self.plus(own, values.map(lambda value: "" if pd.isna(value) else cell_text(value)))

    def plus(self, name: str, cells: pd.Series) -> "Table":
        return replace(self, names=[*self.names, [name]], cells=self.cells.join(cells.rename(len(self.names))))

    def with_values(self, values: Mapping[str, Replacements]) -> "Table":
        """The table whose columns come with the cells that the description's `values` lists replaced."""
        return replace(self, values=ByColumn(values))

    def replaced(self, cells: pd.Series) -> pd.Series:
        entries = self.values.about(self.names_of(str(cells.name)))
        new = {fold_label(old): each or "" for entry in entries[::-1] for old, each in entry.items()}
        return per_cell(cells, lambda cell: new.get(fold_label(cell), cell)) if new else cells


class NoRowsError(InputError):
    pass


class NoColumnError(InputError):
    pass


def _no_column(path: Path, name: str, key: str, header: list[str]) -> InputError:
    hint = suggestion(name, [each[:60] for each in header if each])
    source = key if key.startswith("--") else f"'{key}' in the cohort's description"
    return NoColumnError(f"{path} has no column '{name}' ({source}). {hint}")


def _table(path: Path, names: list[list[str]], rows: Iterable[Row], is_text: bool) -> Table:
    if (width := len(names)) > MAX_COLUMNS:
        raise InputError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    quote = "Quote any value that contains the separator."
    header, body = [name for name, *_ in names], dict[int, list[str]]()
    named = set(header)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: {len(cells)} cells under a header of {width}. {quote}")
        if cells and cells[0] in named and cells[:width] != header and {*cells[:width]} == named:
            raise InputError(f"{path}, line {line}: the header comes again, with its columns in another order.")
        if any(cells):
            body[line] = cells
        if len(body) > MAX_ROWS:
            raise InputError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit.")
    if not body:
        raise NoRowsError(f"{path} has a header but no rows.")
    if is_text and (shifted := shifted_row(body, width)):
        raise InputError(
            f"{path}, line {shifted[0]}: '{shifted[1]}' seems to be one value, which has pushed the cells after it "
            f"into the wrong columns. {quote} If the row is right, save the table as xlsx."
        )
    even = [cells if len(cells) == width else (cells + [""] * width)[:width] for cells in body.values()]
    return Table(path, names, pd.DataFrame(even, index=list(body), dtype=object))


def frame_table(frame: pd.DataFrame, path: Path = Path("the DataFrame")) -> Table:
    rows = frame_rows(frame)
    return _table(path, [[" ".join(name.split())] for name in next(rows, (1, []))[1]], rows, False)


def under_header(path: Path, patient: str | None, rows: Iterator[Row], is_text: bool) -> Table:
    """The header is the fullest early row that has the `patient` column, if that is known."""
    top = [row for row in itertools.islice(rows, 5 * HEADER_WITHIN) if any(row[1])]
    if not top:
        raise InputError(f"{path} is empty.")
    opening = [cells for _, cells in top]
    start: int | None = max(range(len(top))[:HEADER_WITHIN], key=lambda index: rank(opening[index], patient))
    known = patient if patient and rank(opening[start or 0], patient)[0] else None
    if not known:
        start, fullest = find_header(opening), opening[start or 0]
        if start is None and patient:
            raise _no_column(path, patient, "patient", fullest)
    if start is None:
        raise InputError(f"{path} seems to have no header above its patients' rows. Add a row that names the columns.")
    names, end = column_names(opening, start, known)
    return _table(path, names, itertools.chain(top[end:], rows), is_text)


def read_table(path: Path, patient: str | None, sheet: str | None = None, encoding: str | None = None) -> Table:
    found = open_table(path, patient, sheet, encoding)
    return frame_table(found, path) if isinstance(found, pd.DataFrame) else under_header(path, patient, *found)
