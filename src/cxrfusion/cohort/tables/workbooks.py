"""A sheet of a workbook, as Excel shows it: merged cells filled, and percentages and ids as they are formatted."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from cxrfusion.cohort.tables.frames import cell_text
from cxrfusion.cohort.tables.header import HEADER_WITHIN, Row, best_rank
from cxrfusion.pipeline.errors import InputError, suggestion

_LITERAL, _ZEROS = re.compile(r'\\.|"[^"]*"'), re.compile(r"0[-0\\ ]*0")


def _formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Cells' rows, columns and number formats, which calamine does not give."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        import xlrd

        book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
        old, texts = book.sheet_by_name(sheet), [book.format_map[each.format_key].format_str for each in book.xf_list]
        places = ((row, column) for row in range(old.nrows) for column in range(old.row_len(row)))
        yield from ((*place, texts[old.cell_xf_index(*place)]) for place in places)
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    # openpyxl takes ten times as long, so it reads only a workbook that has such a format.
    if re.search(rb'numFmtId="(9|10)"|formatCode="([^"]*%|0[-0\\ ]*0")', styles):
        import openpyxl

        new = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[sheet]
        new.reset_dimensions()  # some writers declare a size that hides rows
        cells = (cell for row in new.iter_rows() for cell in row if cell.value is not None)
        yield from ((cell.row - 1, cell.column - 1, cell.number_format) for cell in cells)


def _shown(value: Any, form: str) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if "%" in _LITERAL.sub("", form):
        return round(100 * value, 12)
    if _ZEROS.fullmatch(form) and value >= 0 and (digits := cell_text(value)).isdigit():
        spare = iter(digits.zfill(form.count("0")))
        shown = re.sub("0", lambda _: next(spare), form.replace("\\", ""))
        return shown if len(digits) <= form.count("0") else value
    return value


def sheet_rows(path: Path, content: bytes, patient: str | None, sheet: str | None) -> Iterator[Row]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, book.sheet_names)}")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in ([sheet] if sheet else book.sheet_names)]
    tops = ([list(map(cell_text, row)) for row in each.to_python(nrows=HEADER_WITHIN)] for each in sheets)
    fitting = [each for each, top in zip(sheets, tops, strict=True) if best_rank(top, patient)[0]]
    if len(fitting) > 1:
        names = [each.name for each in fitting]
        raise InputError(f"{path}: sheets {names} all have '{patient}'. Set 'sheet' in the description.")
    chosen = fitting[0] if fitting else max(sheets, key=lambda each: each.height * each.width)
    grid: list[list[Any]] = chosen.to_python(skip_empty_area=False)
    for row, column, form in _formats(content, chosen.name):
        if form != "General" and row < len(grid) and column < len(grid[row]):
            grid[row][column] = _shown(grid[row][column], form)
    for (top, left), (bottom, right) in chosen.merged_cell_ranges or ():
        for cells in grid[top : bottom + 1]:
            cells[left : right + 1] = grid[top][left : left + 1] * len(cells[left : right + 1])
    return ((line, list(map(cell_text, cells))) for line, cells in enumerate(grid, start=1))
