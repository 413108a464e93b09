"""A DataFrame as cells of text, so that it is read by the same code as any other table."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tables.table import Table
from cxrfusion.pipeline.errors import InputError

_EXACT = 2**53  # a float holds every whole number below this


def _text(cell: object, mark: str, pad: bool) -> str:
    if not isinstance(cell, float | np.floating):
        return str(cell).strip()
    if float(cell).is_integer():  # pandas makes floats of ids and codes that have a hole
        return str(int(cell))
    whole, point, decimals = str(cell).partition(".")
    return whole + point.replace(".", mark) + decimals + "0" * (pad and len(decimals) == 3)


def as_table(frame: pd.DataFrame, patient: str, decimal: str | None) -> Table:
    """Its first row is line 2, as under a header. A named index becomes a column."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the table is a {type(frame).__name__}. Give a pandas DataFrame, or the path of a file.")
    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame's columns have several levels. Give each column one name.")
    if not len(frame):
        raise InputError("the DataFrame has no rows.")
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    if patient in frame.select_dtypes("floating") and (frame[patient].abs() >= _EXACT).any():
        raise InputError(f"column '{patient}' holds floats, too large to keep their last digits. Read it as text.")
    # Beside text with commas, a point before just three decimals could be taken to separate thousands.
    words = frame.select_dtypes(exclude=["number", "datetime", "datetimetz"]).astype(str)
    pad = not decimal and any(column.str.contains(r"\d,\d").any() for _, column in words.items())
    mark, cells = "," if decimal == "comma" else ".", {}
    for position, (_, column) in enumerate(frame.items()):
        cells[position] = [
            "" if hole else _text(cell, mark, pad) for cell, hole in zip(column.array, column.isna(), strict=True)
        ]
    header = [" ".join(str(name).split()) for name in frame.columns]
    return Table(Path("the DataFrame"), header, pd.DataFrame(cells, range(2, len(frame) + 2), dtype=object))


def as_csv(frame: pd.DataFrame, description: Description) -> bytes:
    table = as_table(frame, description.patient, description.decimal)
    return table.cells.to_csv(index=False, header=table.header, quoting=csv.QUOTE_ALL).encode("utf-8-sig")
