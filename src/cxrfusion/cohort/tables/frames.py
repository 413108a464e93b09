"""A DataFrame as cells of text, so that it is read by the same code as any other table."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.table import Table
from cxrfusion.pipeline.errors import InputError


def _text(cell: object, mark: str) -> str:
    if not isinstance(cell, float | np.floating):
        return str(cell).strip()
    if float(cell).is_integer():  # pandas makes floats of ids and codes with a hole
        return str(int(cell))
    whole, point, decimals = str(cell).partition(".")
    # With just three decimals, the mark could be taken to separate thousands.
    return whole + point.replace(".", mark) + decimals + "0" * (len(decimals) == 3)


def as_table(frame: pd.DataFrame, decimal: str | None) -> Table:
    """Its first row is line 2, as under a header. A named index becomes a column."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the table is a {type(frame).__name__}. Give a pandas DataFrame, or the path of a file.")
    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame's columns have several levels. Give each column one name.")
    if not len(frame):
        raise InputError("the DataFrame has no rows.")
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    mark, cells = "," if decimal == "comma" else ".", {}
    for position, (_, column) in enumerate(frame.items()):
        cells[position] = [
            "" if hole else _text(cell, mark) for cell, hole in zip(column.array, column.isna(), strict=True)
        ]
    header = [" ".join(str(name).split()) for name in frame.columns]
    return Table(Path("the DataFrame"), header, pd.DataFrame(cells, range(2, len(frame) + 2), dtype=object))


def as_csv(frame: pd.DataFrame, decimal: str | None) -> bytes:
    table = as_table(frame, decimal)
    return table.cells.to_csv(index=False, header=table.header, quoting=csv.QUOTE_ALL).encode("utf-8-sig")
