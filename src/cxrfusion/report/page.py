"""A document as one offline page, with each table as CSV and each figure as SVG beside it."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.pipeline.storage import atomic, write_csv
from cxrfusion.report.blocks import Block, Document, Picture, Table
from cxrfusion.report.offline import write_offline
from cxrfusion.report.style import rendered

_LEAST_SCALE = 0.85  # of a figure on a narrow screen; it scrolls sideways before its text gets smaller
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")
_SPAN = re.compile(r"([^ A-Za-z]+) (\(.+ to .+\))")


def _table(block: Table, folder: Path) -> dict[str, Any]:
    cells, header, path = block.cells, list(block.rows), folder / f"{block.name}.csv"
    # A negative number is no text, so it needs no guard against being run as a formula.
    typed = [[Decimal(each) if _NEGATIVE.fullmatch(each) else each for each in row] for row in cells]
    is_ascii = all(each.isascii() for row in (header, *cells) for each in row)
    # Excel takes a file without the mark for its own code page.
    write_csv(path, pd.DataFrame(typed, columns=header), "utf-8" if is_ascii else "utf-8-sig")
    parts = [[found.groups() if (found := _SPAN.fullmatch(each)) else (each, "") for each in row] for row in cells]
    return {"header": header, "cells": parts, "file": path.read_bytes()}


def _panels(block: Picture, folder: Path) -> list[dict[str, Any]]:
    found = []
    for number, source in enumerate(block.panels, 1):
        content = source.read_bytes() if isinstance(source, Path) else rendered(source, "svg")
        path = folder / f"{block.name}{f'-{number}' * (len(block.panels) > 1)}.svg"
        path.write_bytes(content)
        points = float(re.findall(rb'width="([\d.]+)pt"', content)[0])
        found.append({"name": path.name, "file": content, "least": round(_LEAST_SCALE * points * 4 / 3)})
    return found


def write_page(document: Document, folder: Path) -> None:
    with atomic(folder / "figures", folder=True) as figures, atomic(folder / "tables", folder=True) as tables:

        def prepared(block: Block) -> dict[str, Any]:
            own = {"kind": type(block).__name__, **vars(block)}
            if isinstance(block, Table):
                return own | _table(block, tables)
            return own | {"panels": _panels(block, figures)} if isinstance(block, Picture) else own

        sections = {heading: list(map(prepared, blocks)) for heading, blocks in document.sections.items()}
    write_offline(folder / "index.html", "page.html", "page.js", **vars(document) | {"sections": sections})
