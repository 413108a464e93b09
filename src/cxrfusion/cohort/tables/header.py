"""Finding the header of a table whose columns' names are not known, without ever taking a patient's row for it."""

import re
from collections import Counter

from cxrfusion.cohort.tables.numbers import NOT_MEASURED
from cxrfusion.cohort.text import fold


def _shape(cell: str) -> str:
    """`P001` and `P17` have one shape, and so have `36.5`, `120` and `<5`."""
    return re.sub(r"[<>]?[-+]?\d[\d.,]*", "9", cell)


def _likeness(row: list[str], below: list[list[str]]) -> tuple[int, int]:
    """How many of a row's cells are like those below them, and how many stand out from a column of like cells."""
    like, unlike = 0, set()
    for position, cell in enumerate(row):
        shapes = Counter(_shape(each[position]) for each in below if position < len(each) and each[position])
        if cell and shapes.total() > len(shapes):  # free text, in which nothing recurs, says nothing
            if _shape(cell) in shapes:
                like += 1
            else:
                unlike.add(cell)
    # A header's names all differ, where a patient's row repeats "not done" or "haemolysed".
    return like, len(unlike - NOT_MEASURED)


def find_header(rows: list[list[str]], within: int) -> int | None:
    """The position of the header among the first `within` of a table's opening rows, or None if it has none.

    It is the row, above the first that reads like a patient's, with most cells that stand out from their columns.
    """
    folded = [list(map(fold, row)) for row in rows]
    fullest, standing_out = max(sum(map(bool, row)) for row in folded), {}
    for position, row in enumerate(folded[:within]):
        # Files that were joined end to end repeat their header.
        like, unlike = _likeness(row, [each for each in folded[position + 1 :] if each != row])
        if unlike > 2 * like:
            standing_out[position] = unlike
        elif 2 * sum(map(bool, row)) > fullest:
            break
    best = max(standing_out, key=lambda position: standing_out[position], default=None)
    # A title stands out too, but does not name most of the columns that are filled below it.
    return best if best is not None and 3 * sum(map(bool, folded[best])) > fullest else None
