"""CSV and its kin, as rows of text."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import chardet

from cxrfusion.cohort.tables.header import HEADER_WITHIN, Row, best_rank
from cxrfusion.pipeline.errors import InputError

DELIMITERS = ",;\t|"
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# Another script, read as Windows-1252, gives whole words of accents and signs. No western language does.
_GARBLED = re.compile(r"[^\0-\x7f\s]{4,}|(?<![a-zA-Z])[^\0-\x7f\s]{2,}(?![a-zA-Z])")
NAME_THE_ENCODING = "Name it in the description, as in `encoding: gb18030` or `encoding: cp949` (predict: --encoding)."
FORMULA = r'^="([^"]*)"$'  # how an export keeps Excel from dropping an id's zeros
_SAMPLE = 2000  # rows that show what each column looks like
_LIKELIER = math.log(20)


def _require_legible(path: Path, text: str, is_named: bool) -> None:
    """For text that is not Unicode. `is_named` says that the user gave its encoding."""
    garbled = [] if is_named else _GARBLED.findall(text)
    if "\ufffd" in text or 2 * sum(map(len, garbled)) > len(text) - len(text.encode("ascii", "ignore")):
        at = text.index("\ufffd" if "\ufffd" in text else garbled[0])
        line, cell = text.count("\n", 0, at) + 1, re.split(r"[\r\n,;\t|]", text[at : at + 20])[0]
        raise InputError(
            f"{path} is in another encoding than expected: line {line} reads '{cell}'. {NAME_THE_ENCODING}"
        )


def decoded(path: Path, content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and its encoding."""
    own = encoding or "cp1252"
    try:
        found = chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=[*_UNICODE, own], no_match_encoding=own
        )["encoding"]
    except ValueError:
        raise InputError(f"'{own}' is not a known encoding. {NAME_THE_ENCODING}") from None
    text = content.decode(found or own, "replace")
    if found is None or "\0" in text:
        raise InputError(f"{path} is not a readable table. Save it as CSV (UTF-8) or xlsx.")
    if not (found.lower().startswith("utf") or text.isascii()):
        _require_legible(path, text, bool(encoding))
    return text, found


def delimiter_of(text: str, patient: str | None) -> str:
    lines = list(itertools.islice(io.StringIO(text, newline=""), HEADER_WITHIN))
    with suppress(csv.Error):  # `rows_of` says what is wrong
        return max(DELIMITERS, key=lambda each: best_rank(csv.reader(lines, delimiter=each), patient))
    return DELIMITERS[0]


def rows_of(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    line, has_formulas = 1, '="' in text
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            yield line, [re.sub(FORMULA, r"\1", cell) for cell in cells] if has_formulas else cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from None


def _form(cell: str) -> str:
    return "whole" if cell.isdigit() else "decimal" if re.fullmatch(r"-?\d*[.,]\d+", cell) else "text" * bool(cell)


def shifted_row(body: dict[int, list[str]], width: int) -> tuple[int, str] | None:
    """A line on which a separator inside a value has pushed the rest to the right, and that value.

    Such a row is longer than the others or fills a last column that they leave empty, and it is far more like them
    once two of its cells are joined.
    """
    usual = Counter(map(len, body.values())).most_common(1)[0][0]
    filling = {line for line, cells in body.items() if len(cells) >= width and cells[width - 1]}
    rare = filling if len(filling) <= max(1, len(body) // 100) else set()
    suspects = [line for line, cells in body.items() if len(cells) > usual or line in rare]
    if not suspects:
        return None

    def forms(cells: list[str]) -> list[str]:
        return [*map(_form, cells[:width]), *[""] * (width - len(cells))]

    sample = itertools.islice(body.values(), _SAMPLE)
    seen = [Counter(column) for column in zip(*map(forms, sample), strict=True)]
    for line in suspects[:_SAMPLE]:
        cells = body[line]
        own = forms(cells)
        # A row of the usual length needs stronger evidence than the rare last value that made it a suspect.
        judged = width if len(cells) > usual else width - 1

        def gain(position: int, form: str, own: list[str] = own, judged: int = judged) -> float:
            others = [seen[position][each] - (each == own[position]) for each in (form, own[position])]
            return math.log(max(others[0], 0.5) / max(others[1], 0.5)) if position < judged else 0

        after = 0.0  # what is gained by moving every cell past the next one back
        for position in reversed(range(width - 1)):
            after += gain(position + 1, [*own, ""][position + 2])
            pair = set(own[position : position + 2])
            joined = "decimal" if pair == {"whole"} else "text" if pair == {"text"} and judged == width else None
            if joined and gain(position, joined) >= 0 and gain(position, joined) + after > _LIKELIER:
                return line, ",".join(cells[position : position + 2])
    return None
