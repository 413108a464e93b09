"""Typed values as cells of text, so that every table is read by the same code."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.header import Row
from cxrfusion.cohort.text import Number
from cxrfusion.pipeline.errors import InputError

_EXACT = 1e15  # a spreadsheet keeps 15 digits


def cell_text(value: object) -> str:
    if not isinstance(value, float | np.floating):
        return str(value).strip()
    if abs(float(value)) >= _EXACT:
        return f"{value:.14E}"  # so that an id is seen to have lost its last digits
    # Ids and codes become floats as soon as their column has a hole.
    return str(int(value)) if float(value).is_integer() else Number(value)


def frame_rows(frame: pd.DataFrame) -> Iterator[Row]:
    """The header, and then the rows from line 2. A named index becomes a column."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"the table is of the type {type(frame).__name__}. Give a pandas DataFrame, or the path of a file."
        )
    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame's columns have several levels. Give each column one name.")
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    columns = [
        [str(name), *("" if hole else cell_text(cell) for cell, hole in zip(cells.array, cells.isna(), strict=True))]
        for name, cells in frame.items()
    ]
    return enumerate(map(list, zip(*columns, strict=True)), start=1)


def beside_commas(cell: str) -> str:
    """A cell as plain text. Beside commas, a point before just three decimals could be taken to separate thousands."""
    return cell + "0" * (isinstance(cell, Number) and cell[-4:-3] == ".")


def as_csv(frame: pd.DataFrame, decimal: str | None) -> bytes:
    rows = [cells for _, cells in frame_rows(frame)]
    if decimal == "comma" or any(re.search(r"\d,\d", cell) for cells in rows for cell in cells if "," in cell):
        rows = [list(map(beside_commas, cells)) for cells in rows]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode("utf-8-sig")
