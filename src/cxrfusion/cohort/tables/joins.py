"""Adding the columns of a table that has one row for each key."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.faults import FEWEST_TO_JUDGE
from cxrfusion.cohort.tables.ids import id_key, require_digits, require_zeros
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import NO_VALUE, UNMATCHED, fold
from cxrfusion.pipeline.errors import InputError


def keys_in(table: Table, columns: Sequence[str], key: str) -> pd.Series:
    """For each row, these columns' cells as one text, which is "" if any of them is blank."""
    cells = [table.column(name, key) for name in columns]
    for each in cells:
        require_digits(each)
    parts = [per_cell(each, id_key) for each in cells]
    keys = parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0]
    return keys.mask(pd.concat(parts, axis=1).isin(NO_VALUE).any(axis=1), "")


def one_for_each(table: Table, keys: pd.Series, columns: list[int]) -> pd.Series:
    """The keys, less those that are blank or repeat with the same cells in these columns. No other may repeat."""
    keys = keys[(keys != "") & ~table.cells[columns].assign(key=keys).duplicated()]
    if (again := keys.duplicated()).any():
        first, second = keys.index[keys == keys[again].iloc[0]][:2]
        raise InputError(
            f"{table.path} must have one row for each '{keys.name}', but lines {first} and {second} both have "
            f"'{keys[first]}' and differ, and {again.sum()} row(s) repeat a key like that. Correct the table, name "
            "more columns as its 'key' or, if its rows are timed values, describe it under 'measurements'."
        )
    return keys


def _told_apart(table: Table, positions: Sequence[int], shared: set[str]) -> list[list[str]]:
    """A name that both tables have then needs its file's before it, as in `patients.age`."""
    stem = table.path.name.partition(".")[0]
    return [[f"{stem}.{table.header[at]}"] * (fold(table.header[at]) in shared) + table.names[at] for at in positions]


def joined(main: Table, other: Table, columns: Sequence[str]) -> Table:
    """No row of `main` is multiplied or dropped. One that matches nothing gets #N/A, as in a spreadsheet."""
    name, own = other.path.name, {other.position(each, "join") for each in columns}
    added = [position for position in other.cells if position not in own]
    wanted, offered = keys_in(main, columns, "join"), one_for_each(other, keys_in(other, columns, "join"), added)
    lines = pd.Series(offered.index, offered.to_numpy()).reindex(wanted.to_numpy()).set_axis(wanted.index)
    unmatched, spare = wanted[lines.isna()], offered[~offered.isin(wanted)]
    require_zeros(unmatched, spare, f"{name} has")
    require_zeros(spare, unmatched, f"{main.path.name} has")
    cells = other.cells[added].reindex(lines).fillna(UNMATCHED).set_axis(main.cells.index)

    # A column that only repeats the main table's is left out.
    in_main = {fold(each): position for position, each in enumerate(main.header)}
    twins = {at: in_main[fold(other.header[at])] for at in added if fold(other.header[at]) in in_main}
    added = [at for at in added if at not in twins or (cells[at] != main.cells[twins[at]])[lines.notna()].any()]
    shared = {fold(other.header[at]) for at in added if at in twins}
    names = _told_apart(main, list(main.cells), shared) + _told_apart(other, added, shared)

    counts = {
        f"rows that match no row of {name}": len(unmatched),
        f"rows of {name} that match no row": len(spare),
        f"rows of {name} that repeat another or have no key": len(other.cells) - len(offered),
    }
    notes = [
        f"{len(rows)} row(s) of {first} match no row of {second} by '{wanted.name}', such as line {rows.index[0]} "
        f"('{rows.iloc[0]}')."
        for rows, first, second in ((unmatched, main.path.name, name), (spare, name, main.path.name))
        if len(rows)
    ]
    if len(unmatched) == len(wanted) >= FEWEST_TO_JUDGE:
        raise InputError(" ".join([*notes, "Nothing matches, so correct the file or the 'key' under 'join'."]))
    notes += [f"The rows without a match in {name} are kept, with {UNMATCHED} in its columns."] * bool(len(unmatched))
    return replace(
        main,
        names=names,
        cells=pd.concat([main.cells, cells[added]], axis=1, ignore_index=True),
        notes=(*main.notes, *notes),
        counts={**main.counts, **{text: count for text, count in counts.items() if count}},
    )
