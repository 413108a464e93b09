"""Each row's label: its class, its class at a horizon, or its findings."""

import re
from collections.abc import Sequence

import pandas as pd

from cxrfusion.cohort.cases import FINDING, FOLLOWED
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.columns import numbers_in
from cxrfusion.cohort.tables.findings import read_findings
from cxrfusion.cohort.tables.levels import same_as
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import ABSENT, PRESENT, Target
from cxrfusion.cohort.text import NO_VALUE, fits, fold, fold_label
from cxrfusion.cohort.tree import UNKNOWN

_DOUBTED = re.compile(
    r"\b(no|not|non|without|neg\w*|absen\w+|exclu\w+|unlikely|free|rul\w+ out|r/o|suspect\w*|possib\w+|"
    r"resolved|keine?|sans|sin|sem)\b|\?|-$|[无未]"
)


def _contains(label: str, pattern: str) -> bool:
    """Whether a label fits a pattern by an entry that affirms it. "No pneumonia" and "abnormal" hold the word too."""
    core = re.escape(fold(pattern).strip("*").split("*")[0])
    entries = [each for each in re.split("[;|]", label) if not re.search(rf"(\b|_)(non?|ab|un){core}", each)]
    sure = [each for each in entries if _DOUBTED.search(pattern) or not _DOUBTED.search(each.replace("_", " "))]
    return fits(label, pattern) and (len(sure) > label.count(";") + label.count("|") or fits(";".join(sure), pattern))


def _leaf(label: str, leaves: dict[str, str]) -> str | None:
    """The leaf that lists a folded label, or the same in other words, or else the only one with a fitting pattern."""
    if (found := leaves.get(label)) or label in NO_VALUE:
        return found
    fitting = (
        {leaf for each, leaf in leaves.items() if same_as([label], [each])}
        if same_as([label], leaves)
        else {leaf for each, leaf in leaves.items() if "*" in each and each != "*" and _contains(label, each)}
    )
    return fitting.pop() if len(fitting) == 1 else None


def read_leaves(column: pd.Series, target: Target | None) -> pd.Series:
    leaves = target.leaf_of_spelling if target else {}
    return per_cell(column, lambda cell: _leaf(fold_label(cell), leaves))


def _at_horizon(rows: pd.DataFrame, duration: pd.Series, target: Target) -> pd.DataFrame:
    event = target.focus_among(target.tree.leaves)
    (other,) = set(target.tree.leaves) - {event}
    has_event, is_whole = (rows["leaf"] == event) & (duration <= target.horizon), duration >= target.horizon
    return rows.assign(
        leaf=rows["leaf"].mask(rows["leaf"].notna() & ~has_event, other),
        is_unknown=~has_event & ~is_whole,
        duration=duration.where(duration >= 0),
        **{FOLLOWED: duration.clip(upper=target.horizon)},
    )


def read_labels(table: Table, description: Description, target: Target | None) -> pd.DataFrame:
    """`spelling`, `leaf`, whether that `is_unknown` after all, and what else the kind of target has."""
    rows = pd.DataFrame({"spelling": "", "leaf": None, "is_unknown": False}, table.cells.index)
    if target and target.findings:
        # The row's own label says whether it has any of them.
        states = read_findings(table, target)
        has_any, unknown = (states == 1).any(axis=1), states == UNKNOWN
        leaves = has_any.map({True: PRESENT, False: ABSENT}).mask(unknown.all(axis=1))
        return rows.assign(leaf=leaves, is_unknown=~has_any & unknown.any(axis=1)).join(states.add_prefix(FINDING))
    if target:
        cells = table.column(str(target.column), "column")
        rows = rows.assign(spelling=per_cell(cells, fold), leaf=read_leaves(cells, target))
    if target and target.duration:
        return _at_horizon(rows, numbers_in(table, target.duration, "duration", description)[1].values, target)
    return rows


def labels_of(rows: pd.DataFrame, leaves: Sequence[str]) -> pd.DataFrame:
    """From rows that have a leaf: `label`, and the other columns that `Cases` keeps with it."""
    labels = rows["leaf"].map(leaves.index).mask(rows["is_unknown"], UNKNOWN).astype(int)
    return rows.filter(regex=f"^({FINDING}|{FOLLOWED}$)").assign(label=labels)
