"""What a report is made of. `page` and `manuscript` each set the same blocks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.report.numbers import fixed


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""  # a class of the page's style sheet


@dataclass(frozen=True)
class Formula:
    caption: str
    text: str


@dataclass(frozen=True)
class Facts:
    """The answers at the top of a page: by heading, a few large words and some small ones."""

    entries: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Captioned:
    name: str  # of its file
    caption: str
    folded: bool = field(default=False, kw_only=True)  # it opens on a click, and is in the manuscript's supplement
    private: bool = field(default=False, kw_only=True)  # it shows patients, so the manuscript leaves it out
    label: str = field(default="", kw_only=True)  # such as "Table 2"; `Document.of` gives it


def _text(value: Any) -> str:
    text = "" if pd.isna(value) else fixed(value) if isinstance(value, float) else str(value)
    # A spreadsheet would take `-0.2 (-0.3 to 0.1)` for a formula, and a true minus sign is none.
    return re.sub(r"(?<![\w.])-(?=\d)", "\N{MINUS SIGN}", text) if re.match(r"-?[\d.,]+ [(\[±]", text) else text


@dataclass(frozen=True)
class Table(Captioned):
    rows: pd.DataFrame

    @property
    def cells(self) -> list[list[str]]:
        """As the page, the CSV file and the manuscript all have them."""
        return [list(map(_text, row)) for row in self.rows.itertuples(index=False)]


@dataclass(frozen=True)
class Picture(Captioned):
    panels: Sequence[Figure | Path]  # a path is an SVG file that an earlier stage drew, with a PNG beside it


@dataclass(frozen=True)
class Gallery:
    caption: str
    pictures: dict[str, bytes]  # JPEG files, by their captions
    folded: bool = False


@dataclass(frozen=True)
class Slider:
    """By class, what the page's script needs to move a threshold."""

    classes: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class CaseCard:
    title: str
    about: dict[str, str]
    pictures: dict[str, bytes]  # JPEG files, by their captions
    values: dict[str, str]


Block = Text | Formula | Facts | Table | Picture | Gallery | Slider | CaseCard


def drawn(folder: Path, pattern: str, caption: str, folded: bool = False, private: bool = False) -> list[Picture]:
    """The figures of an earlier stage as one, if it had any to draw."""
    paths = sorted(folder.glob(f"{pattern}.svg"))
    return [Picture(pattern.strip("*_"), caption, paths, folded=folded, private=private)] * bool(paths)


@dataclass(frozen=True)
class Document:
    title: str
    simulated: bool
    sections: dict[str, list[Block]]

    @classmethod
    def of(cls, title: str, simulated: bool, sections: dict[str, list[Block]]) -> "Document":
        """Empty tables and figures go. The others are numbered, but for those of the first section."""
        counts: Counter[str] = Counter()

        def finished(block: Block, is_numbered: bool) -> Block:
            if isinstance(block, Table) and simulated:
                block = replace(block, rows=block.rows.assign(data="simulated"))
            if not (is_numbered and isinstance(block, Table | Picture)) or block.private:
                return block
            counts[kind := f"{'Table' if isinstance(block, Table) else 'Figure'} {'S' * block.folded}"] += 1
            return replace(block, label=f"{kind}{counts[kind]}")

        def is_empty(block: Block) -> bool:
            return (isinstance(block, Table) and block.rows.empty) or (isinstance(block, Picture) and not block.panels)

        kept = {heading: [each for each in blocks if not is_empty(each)] for heading, blocks in sections.items()}
        numbered = {
            heading: [finished(each, position > 0) for each in blocks]
            for position, (heading, blocks) in enumerate(kept.items())
            if blocks
        }
        return cls(title, simulated, numbered)
