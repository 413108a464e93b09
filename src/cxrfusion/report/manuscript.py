"""manuscript.docx: Methods, and the tables and figures under the page's own numbers. It shows no single patient."""

import io
import re
from pathlib import Path
from typing import Any

import docx
import numpy as np
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt
from PIL import Image

from cxrfusion.pipeline.storage import atomic
from cxrfusion.report.blocks import Document, Formula, Picture, Table, Text
from cxrfusion.report.style import NARROW, as_png

METHODS = "Methods"
_TEXT_WIDTH, _LETTER = 6.9, 0.068  # inches
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _caption(file: Any, block: Table | Picture) -> None:
    paragraph = file.add_paragraph()
    paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_before = True, Pt(14)
    paragraph.add_run(f"{block.label}. ").bold = True
    paragraph.add_run(_clean(block.caption))


def _table(file: Any, block: Table) -> None:
    rows = [list(block.rows), *block.cells]
    table = file.add_table(0, len(rows[0]), "Light List")
    table.autofit = False
    margins = "".join(f'<w:{side} w:w="50" w:type="dxa"/>' for side in ("left", "right"))
    table._tbl.tblPr.insert(-1, parse_xml(f"<w:tblCellMar {nsdecls('w')}>{margins}</w:tblCellMar>"))
    # A column has room for its longest word, and what is left goes to those with the longest texts.
    columns = list(zip(*rows, strict=True))
    words = np.array([max(len(word) for text in each for word in text.split() or [""]) for each in columns])
    least = (words.clip(max=20) + 1.3) * _LETTER
    wanted = (np.array([max(map(len, each)) for each in columns]) - words) * _LETTER
    widths = least + wanted * np.clip((_TEXT_WIDTH - least.sum()) / max(wanted.sum(), _LETTER), 0, 1)
    for column, width in zip(table.columns, widths * min(_TEXT_WIDTH / widths.sum(), 1), strict=True):
        column.width = Inches(width)
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.paragraphs[0].add_run(_clean(text)).font.size = Pt(7.5)
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on each page


def _picture(file: Any, block: Picture) -> None:
    paragraph = file.add_paragraph()
    for panel in block.panels:
        image = io.BytesIO(panel.with_suffix(".png").read_bytes() if isinstance(panel, Path) else as_png(panel))
        with Image.open(image) as opened:
            inches = opened.width / opened.info["dpi"][0]
        width = _TEXT_WIDTH / 2.2 if inches < NARROW + 0.1 else min(inches, _TEXT_WIDTH)
        paragraph.add_run().add_picture(image, Inches(width))


def write_manuscript(document: Document, path: Path) -> None:
    file = docx.Document()
    page, about = file.sections[0], file.core_properties
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Inches((Mm(210).inches - _TEXT_WIDTH) / 2)
    about.title, about.author, about.comments = _clean(document.title)[:255], "", ""
    file.styles["Normal"].font.name = "Arial"
    file.add_heading(_clean(document.title), 0)
    for heading, blocks in {
        METHODS: document.sections.get(METHODS, []),
        "Summary": next(iter(document.sections.values())),
    }.items():
        file.add_heading(heading)
        for text in (each for each in blocks if isinstance(each, Text)):
            file.add_paragraph("Flag. " * (text.style == "flag") + _clean(text.text))
    numbered = [
        each
        for blocks in document.sections.values()
        for each in blocks
        if isinstance(each, Table | Picture) and each.label
    ]
    for folded in (False, True):
        for kind, heading in ((Table, "tables"), (Picture, "figures")):
            if own := [each for each in numbered if isinstance(each, kind) and each.folded == folded]:
                file.add_heading(
                    f"Supplementary {heading}" if folded else heading.capitalize()
                ).paragraph_format.page_break_before = True
            for block in own:
                _caption(file, block)
                _table(file, block) if isinstance(block, Table) else _picture(file, block)
    if formulas := [each for blocks in document.sections.values() for each in blocks if isinstance(each, Formula)]:
        file.add_heading("Formulas for a spreadsheet")
    for each in formulas:
        file.add_paragraph(_clean(f"{each.caption}\n{each.text}"))
    with atomic(path) as scratch:
        file.save(str(scratch))
