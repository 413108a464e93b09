"""Opening the tables that a description names, under its names for their columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.sources import Source
from cxrfusion.cohort.tables.declared import AS_WRITTEN
from cxrfusion.cohort.tables.stream import Stream, open_stream, whole
from cxrfusion.cohort.tables.table import MAX_ROWS, NoColumnError, Table, frame_table, read_table
from cxrfusion.cohort.tables.units import units_in
from cxrfusion.cohort.text import ByColumn, fold
from cxrfusion.pipeline.errors import InputError, listed

T = TypeVar("T")
Anchors = Mapping[str, str]  # columns by which a header may be found, each with the description's key for it


def _numbered(table: Table) -> list[tuple[str, int]]:
    names = pd.Series(table.header).map(fold)
    return list(zip(names, names.groupby(names).cumcount(), strict=True))


def _end_to_end(tables: Sequence[Table]) -> Table:
    """Each file's lines are counted on from the last of the file before."""
    first, parts, notes = tables[0], [tables[0].cells], []
    for table in tables[1:]:
        wanted, own = _numbered(first), _numbered(table)
        if odd := sorted(name for name, _ in {*wanted} ^ {*own}):
            raise InputError(
                f"{first.path} and {table.path} must have the same columns, but only one has {listed(odd)}. If a "
                "column has two names, give it one under 'rename'."
            )
        start, cells = parts[-1].index[-1], table.cells.set_axis(pd.MultiIndex.from_tuples(own), axis=1)[wanted]
        parts.append(cells.set_axis(first.cells.columns, axis=1).set_axis(cells.index + start))
        notes.append(f"Lines are counted on through the files: line {start + 2} is line 2 of {table.path.name}.")
    if sum(map(len, parts)) > MAX_ROWS:
        raise InputError(f"{first.path} and the files after it have more than {MAX_ROWS:,} rows, which is the limit.")
    return replace(first, cells=pd.concat(parts), notes=tuple(notes)) if notes else first


@dataclass(frozen=True)
class Shelf:
    description: Description
    folder: Path  # where the description's relative paths start
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by name, the tables that are no files

    def __post_init__(self) -> None:
        stated: dict[str, dict[str, str]] = {}
        for old, new in self.description.rename.items():
            own = stated.setdefault(fold(new), {})
            own |= {" ".join(units): name for name in (old, new) if (units := units_in(name))}
            if len(own) > 1 and AS_WRITTEN not in ByColumn(self.description.units).about([new]):
                raise InputError(
                    f"'rename' would merge {' and '.join(map(repr, own.values()))}, which state different units. "
                    f"Convert one of them or, if the units are the same, give '{new}' the unit {AS_WRITTEN}."
                )

    def as_described(self, table: Table) -> Table:
        return table.renamed(self.description.rename).with_values(self.description.values)

    def _anchored(self, anchors: Anchors, read: Callable[[str], T], table_of: Callable[[T], Table]) -> T:
        """What `read` gives for the first of these columns that the file has, under its new name or an old one."""
        errors, rename = [], self.description.rename
        for name, key in anchors.items():
            for written in [*(old for old in rename if fold(rename[old]) == fold(name)), name]:
                try:
                    self.as_described(table_of(found := read(written))).position(name, key)
                    if table_of(found).has(written):
                        return found
                except NoColumnError as error:
                    errors.append(error)
        raise errors[0]

    def file(self, name: str, sheet: str | None, anchors: Anchors) -> Table:
        if name in self.frames:
            return self.as_described(frame_table(self.frames[name]))
        read = partial(read_table, self.folder / name, sheet=sheet, encoding=self.description.encoding)
        return self.as_described(self._anchored(anchors, read, lambda table: table))

    def stream(self, name: str, sheet: str | None, anchors: Anchors) -> Stream:
        if name in self.frames:
            return whole(self.file(name, sheet, anchors))
        read = partial(open_stream, self.folder / name, sheet=sheet, encoding=self.description.encoding)
        found = self._anchored(anchors, read, lambda stream: stream.opening)
        return replace(found, opening=self.as_described(found.opening))

    def table(self, source: Source, anchors: Anchors) -> Table:
        return _end_to_end([self.file(name, source.sheet, anchors) for name in source.table])
