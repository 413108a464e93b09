"""What the report is made of, and how it becomes one offline page."""

import base64
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.pipeline.storage import atomic, write_csv, write_text
from cxrfusion.report.style import save


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""  # a class of the page's style sheet


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV file
    caption: str
    rows: pd.DataFrame
    folded: bool = False  # long tables open on a click


@dataclass(frozen=True)
class Picture:
    name: str  # of its SVG file
    source: Figure | Path  # a path is a figure that an earlier stage drew
    caption: str = ""


@dataclass(frozen=True)
class Gallery:
    caption: str
    pictures: dict[str, bytes]  # JPEG files, by their captions
    folded: bool = False


Block = Text | Table | Picture | Gallery


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _cell(value: Any) -> tuple[str, str]:
    """Its text and, apart, the interval that ends it, which the page sets on a line of its own."""
    text = "" if pd.isna(value) else f"{value:.3f}" if isinstance(value, float) else str(value)
    spanned = re.fullmatch(r"([-+\d.]+) \((.+ to .+)\)", text)
    return (spanned[1], spanned[2]) if spanned else (text, "")


def _prepare(block: Block, figures: Path, tables: Path, simulated: bool) -> dict[str, Any]:
    if isinstance(block, Text):
        return {"kind": "text", **vars(block)}
    if isinstance(block, Gallery):
        addresses = {name: _address(content, "image/jpeg") for name, content in block.pictures.items()}
        return {"kind": "gallery", **vars(block), "pictures": addresses}
    if isinstance(block, Table):
        write_csv(tables / f"{block.name}.csv", block.rows.assign(data="simulated") if simulated else block.rows)
        cells = [[_cell(value) for value in row] for row in block.rows.itertuples(index=False)]
        address = _address((tables / f"{block.name}.csv").read_bytes(), "text/csv")
        return {"kind": "table", **vars(block), "header": list(block.rows), "cells": cells, "address": address}
    path = figures / f"{block.name}.svg"
    if isinstance(block.source, Path):
        path.write_bytes(block.source.read_bytes())
    else:
        save(block.source, path)
    return {"kind": "picture", **vars(block), "address": _address(path.read_bytes(), "image/svg+xml")}


def write_page(title: str, sections: dict[str, list[Block]], folder: Path, simulated: bool) -> None:
    """Write index.html, with everything inside it, and beside it each table as CSV and each figure as SVG."""
    with atomic(folder / "figures", folder=True) as figures, atomic(folder / "tables", folder=True) as tables:
        prepared = {
            heading: [
                _prepare(each, figures, tables, simulated)
                for each in blocks
                if not (isinstance(each, Table) and each.rows.empty)
            ]
            for heading, blocks in sections.items()
        }
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    write_text(folder / "index.html", template.render(title=title, sections=prepared, simulated=simulated))
