"""Several findings a row, in one cell or in a column each. A finding is 1, 0, or UNKNOWN."""

import re
from collections.abc import Iterable

import pandas as pd

from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.faults import are_strays, place
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.ticks import TICKED, UNTICKED
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import BLANKS, PLACEHOLDERS, UNMATCHED, fits, fold, fold_label
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.errors import InputError

_BLANK = BLANKS - {fold(UNMATCHED), "?", "none"}
_NO_LABEL = PLACEHOLDERS - _BLANK
_NOTHING_FOUND = r"no (acute )?(finding|abnormalit)\w*|normal|healthy|none|nil|negative|clear"
_NOT_READ = r"(not |un)(yet )?(read|reported|assessed)|unreadable|poor quality|non.?diagnostic|inadequate|no report"
_SEPARATORS = ";|,/+&\n"


def _words(text: str) -> str:
    return fold_label(text.replace("_", " ")).strip(" []'\"{}.")


def _is_uncertain(text: str, target: Target) -> bool:
    return any(fits(text, _words(each)) for each in target.uncertain)


def _require_few(cells: pd.Series, unread: pd.Series, fault: str) -> None:
    """A few are left out for that finding, like uncertain ones."""
    if not are_strays(count := unread.sum(), cells.index.nunique()):
        raise InputError(
            f"{place(cells[unread].groupby(level=0).first(), unread[unread].groupby(level=0).first())} {fault}, like "
            f"{count} cell(s) in all. List it under the target's 'uncertain', or say what it stands for under 'values'."
        )


def _in_own_column(cells: pd.Series, name: str, target: Target) -> pd.Series:
    """A blank says that the finding was not mentioned, and so is absent."""

    def state(cell: str) -> float:
        text = fold_label(cell)
        if _is_uncertain("" if text in _BLANK else text, target) or text in _NO_LABEL:
            return UNKNOWN
        return 1 if text in TICKED or _words(cell) == _words(name) else 0 if text in UNTICKED | _BLANK else float("nan")

    states = per_cell(cells, state, float)
    _require_few(cells, states.isna(), "is neither yes nor no")
    return states.fillna(UNKNOWN)


def entries_in(cells: pd.Series, names: Iterable[str] = ()) -> pd.Series:
    """A row for each entry of each cell. What is part of a finding's own name separates nothing."""
    separators = re.escape("".join(each for each in _SEPARATORS if not any(each in name for name in names)))
    parts = per_cell(cells, lambda cell: [cell] if fold(cell) in BLANKS else re.split(f"[{separators}]", cell))
    return parts.explode().str.strip()


def _in_one_cell(table: Table, cells: pd.Series, target: Target) -> pd.DataFrame:
    entries = table.replaced(entries_in(cells, target.findings))
    words, names = per_cell(entries, _words), list(map(_words, target.findings))
    # Where a film without findings says so, a blank has not been read.
    is_unread = among(cells, _NO_LABEL | (_BLANK if words.str.fullmatch(_NOTHING_FOUND).any() else set()))
    is_unread |= per_cell(cells, lambda cell: bool(re.fullmatch(_NOT_READ, _words(cell))), bool)
    # In "no effusion, mass or nodule", nothing tells how far the "no" reaches.
    is_denied = words.str.match(r"(no|without) ") & ~words.str.fullmatch(_NOTHING_FOUND)
    is_doubtful = is_denied.groupby(level=0).cummax() & ~cells.str.contains("[;|\n]").reindex(words.index)

    def state(entry: str, name: str) -> float:
        if entry in names or not re.search(whole := rf"(?<!\w){re.escape(name)}s?(?!\w)", entry):
            is_all = _is_uncertain(entry, target) and not any(each in entry for each in names)
            return 1 if entry == name else UNKNOWN * is_all
        remark = re.sub(whole, "", entry).strip(" :=()")
        if _is_uncertain(entry, target) or (remark and _is_uncertain(remark, target)):
            return UNKNOWN
        return 1 if not remark else 0 if remark in ("no", "without", "absent") else float("nan")

    found = {}
    for finding, name in zip(target.findings, names, strict=True):
        states = per_cell(words, lambda entry, name=name: state(entry, name), float)  # type: ignore[misc]
        states = states.mask(is_doubtful & (states == 1))
        _require_few(entries, states.isna(), f"holds '{finding}', but is not just that")
        by_row = states.fillna(UNKNOWN).groupby(level=0)
        found[finding] = by_row.min().mask(by_row.max() == 1, 1).mask(is_unread, UNKNOWN)
    return pd.DataFrame(found)


def read_findings(table: Table, target: Target) -> pd.DataFrame:
    """A column for each finding."""
    columns = [table.column(name, "findings") for name in target.label_columns]
    if target.column:
        return _in_one_cell(table, columns[0], target).astype(int)
    pairs = zip(target.findings, columns, strict=True)
    states = pd.DataFrame({name: _in_own_column(cells, name, target) for name, cells in pairs}).astype(int)
    # Where absence is otherwise always written out, a row of blanks has not been read.
    blanks = pd.concat([among(cells, _BLANK) for cells in columns], axis=1).to_numpy()
    is_empty = blanks.all(axis=1)
    written = (states[~is_empty].to_numpy() == 0)[~blanks[~is_empty]].sum()
    is_usual = written > (blanks.sum() if len(columns) == 1 else 20 * blanks[~is_empty].sum())
    states.loc[is_empty & is_usual] = UNKNOWN
    return states
