"""Finding a table's header, of one row or two, without ever taking a patient's row for it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

from cxrfusion.cohort.text import NOT_MEASURED, fold

HEADER_WITHIN = 50  # rows of titles and notes that may stand above the header

Row = tuple[int, list[str]]  # the line in the file, and its cells


def rank(cells: list[str], patient: str | None) -> tuple[bool, int]:
    """Highest for the fullest row that has the `patient` column, if that is known."""
    if patient is None:
        return False, sum(any(map(str.isalpha, cell)) for cell in cells)
    names = set(map(fold, cells))
    return fold(patient) in names, len(names - {""})


def best_rank(rows: Iterable[list[str]], patient: str | None) -> tuple[bool, int]:
    return max((rank(cells, patient) for cells in itertools.islice(rows, HEADER_WITHIN)), default=(False, 0))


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


def find_header(rows: list[list[str]]) -> int | None:
    """The position of the header among a table's opening rows, with no name known, or None if it has none.

    It is the row, above the first that reads like a patient's, with most cells that stand out from their columns.
    """
    folded = [list(map(fold, row)) for row in rows]
    fullest, standing_out = max(sum(map(bool, row)) for row in folded), {}
    for position, row in enumerate(folded[:HEADER_WITHIN]):
        # The next row may be the header's second, and files that were joined end to end repeat their header.
        below = folded[position + 1 + (len(folded) > position + 10) :]
        like, unlike = _likeness(row, [each for each in below if each != row])
        if unlike > 2 * like:
            standing_out[position] = unlike
        elif 2 * sum(map(bool, row)) > fullest:
            break
    best = max(standing_out, key=lambda position: standing_out[position], default=None)
    # A title stands out too, but does not name most of the columns that are filled below it.
    return best if best is not None and 3 * sum(map(bool, folded[best])) > fullest else None


def _goes_on(upper: list[str], lower: list[str], below: list[list[str]], anchor: int) -> bool:
    """Whether a row is the header's second: it has no id, and words where the rows below have numbers."""
    if anchor >= len(lower) or lower[anchor]:
        return lower[anchor : anchor + 1] == [upper[anchor]]  # one cell, merged over both rows
    over_numbers = []
    for position, cell in enumerate(lower):
        shapes = [_shape(each[position]) for each in below if position < len(each) and each[position]]
        if fold(cell) not in NOT_MEASURED and 2 * shapes.count("9") > len(shapes):
            over_numbers.append(not _shape(cell).startswith("9") or "/" in cell)
    return bool(over_numbers) and all(over_numbers)


def column_names(rows: list[list[str]], start: int, patient: str | None) -> tuple[list[list[str]], int]:
    """For each column its name and then any others that it answers to, and the position of the first row of patients.

    Under a header of two rows, a column is called by both where its own row does not tell it from the others.
    """
    rows = [[" ".join(cell.split()) for cell in cells] for cells in rows]
    own = rows[start]
    anchor = next(at for at, name in enumerate(own) if name and fold(name) == fold(patient or name))
    if start + 1 < len(rows) and _goes_on(own, rows[start + 1], rows[start + 2 :], anchor):
        upper, lower, end = own, rows[start + 1], start + 2
    elif start and len(set(rows[start - 1]) - {""}) > 1:
        upper, lower, end = rows[start - 1], own, start + 1
    else:
        return [[name] for name in own], start + 1
    parts, group = [], ""
    for above, under in itertools.zip_longest(upper, lower, fillvalue=""):
        group = above or (group if under else "")  # saved as text, a merged cell is followed by blanks
        parts.append((group, under))
    plain = [pair[upper is not own] for pair in parts]
    counts = Counter(map(fold, filter(None, plain)))
    merged = upper is not own and upper[anchor : anchor + 1] == [own[anchor]]
    names = []
    for name, pair in zip(plain, parts, strict=True):
        both = " ".join(dict.fromkeys(filter(None, pair)))
        is_enough = counts[fold(name)] == 1 or not (name or merged or upper is own)
        names.append([name if is_enough else both, both, *pair])
    return names, end
