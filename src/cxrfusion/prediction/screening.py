"""Which of the new patients' cells the model cannot use, and when a whole column is so wrong that nothing is scored."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from cxrfusion.cohort.tables.columns import Reading
from cxrfusion.cohort.tables.ticks import respelt
from cxrfusion.cohort.text import BLANKS, fold
from cxrfusion.cohort.timed.summaries import Summaries
from cxrfusion.models.manifest import Manifest
from cxrfusion.models.novelty import FEWEST_NEW, is_rescaled
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.prepare.coding import MOST_LEVELS

_BY_CHANCE = 0.001


def _counts(manifest: Manifest) -> list[str]:
    return [test.columns["count"] for test in manifest.tests.values() if "count" in test.columns]


def filled(manifest: Manifest, values: pd.DataFrame) -> pd.DataFrame:
    """Whether each cell has a value. A count of no tests is none."""
    return values.notna() & (values[_counts(manifest)] != 0).reindex(columns=values.columns, fill_value=True)


def vouched_for(manifest: Manifest, same_units: Collection[str]) -> set[str]:
    """Folded. A test and its summaries have one unit."""
    named = set(map(fold, same_units))
    tests = ({fold(each) for each in (name, *test.columns.values())} for name, test in manifest.tests.items())
    return named.union(*(each for each in tests if each & named))


def as_trained(model: SavedModel, reading: Reading, is_measured: bool) -> Reading:
    """The model's columns under the model's names. One that the table cannot give is empty.

    A category that training never saw is discarded, unless it is another way to write a blank or a tick.
    """
    kinds = {name: float if kind == "numeric" else object for name, kind in model.manifest.columns.items()}
    own = {fold(name): name for name in kinds}

    def aligned(frame: pd.DataFrame, absent: object) -> pd.DataFrame:
        return frame.rename(columns=lambda name: own.get(fold(name), name)).reindex(
            columns=list(kinds), fill_value=absent
        )

    cells, discarded = aligned(reading.cells, ""), aligned(reading.discarded, False)
    values = aligned(reading.values, np.nan).astype(kinds)
    if is_measured:
        values[_counts(model.manifest)] = values[_counts(model.manifest)].fillna(0)
    for name, known in model.levels.items():
        if known:
            unseen = ~respelt(values[name], known).isin(["", *known])
            values[name] = values[name].mask(unseen & values[name].isin(BLANKS - {"none"}))  # None may be a category
            discarded[name] |= unseen & values[name].notna()
    return Reading(cells, values, discarded[list(model.levels)], reading.counts)


def _mostly_unusable(model: SavedModel, reading: Reading, name: str) -> str | None:
    cells, discarded, known = reading.cells[name], reading.discarded[name], model.levels[name]
    count, filled = discarded.sum(), (discarded | reading.values[name].notna()).sum()
    # A sparse column counts too, once it has enough filled cells to judge by.
    mostly = count > len(cells) / 2 or (count > filled / 2 and count >= FEWEST_NEW)
    # The training cohort may itself have written "not done" in most of a column, or had more levels than are kept.
    usual = stats.binom.sf(count - 1, len(cells), model.manifest.column_discards.get(name, 0)) > _BY_CHANCE
    if not mostly or usual or len(known) >= MOST_LEVELS:
        return None
    line = discarded.idxmax()
    wanted = f"one of {', '.join(repr(each) for each in known[:12] if each)}" if known else "a number"
    return (
        f"column '{name}' has {count} cell(s) of {len(cells)} that the model cannot use, such as '{cells[line]}' on "
        f"line {line}. Write {wanted}, or leave the cell empty."
    )


def _on_another_scale(model: SavedModel, reading: Reading, name: str) -> str | None:
    quantiles, median = model.manifest.column_ranges.get(name), model.manifest.column_medians.get(name)
    if not quantiles or not is_rescaled(reading.values[name], quantiles, median):
        return None
    usual = f" against {median:.4g} in training" if median else ""
    return (
        f"column '{name}' seems to be in another unit: its median is {reading.values[name].median():.4g}{usual}, and "
        f"nine in ten training values lay from {quantiles[1]:.4g} to {quantiles[2]:.4g}. "
        f"Convert it or, if the unit is right, "
        f"pass --same-units '{name}'."
    )


def require_usable(model: SavedModel, reading: Reading, same_units: Collection[str]) -> None:
    """`reading` is `as_trained`, and `same_units` folded. A few rows may all be odd by chance, so get notes alone."""
    faults = [_mostly_unusable(model, reading, name) for name in model.levels]
    faults += [_on_another_scale(model, reading, name) for name in model.levels if fold(name) not in same_units]
    if len(reading.values) >= FEWEST_NEW and any(faults):
        raise InputError("\n  ".join(each for each in faults if each))


def require_tests(manifest: Manifest, summaries: Summaries) -> None:
    """Stop if a test that some of these patients would have had is absent, and may be there in another form."""
    found, count = set(map(fold, summaries.tests)), len(summaries.end)
    absent = [
        name
        for name, test in manifest.tests.items()
        if fold(name) not in found and (1 - test.share) ** count < _BY_CHANCE
    ]
    if absent and count >= FEWEST_NEW and (strangers := [*summaries.wordy, *summaries.others]):
        raise InputError(
            f"no patient has a number for {listed(absent)}, which training patients often had, while the measurements "
            f"have {listed(strangers)}, which the model cannot use. Give them the model's names or numbers, in the "
            "file or under 'rename' and 'values' in a description for --cohort. If they are other tests, take them "
            "out, or list them under 'without' there."
        )


def empty_columns(model: SavedModel, reading: Reading) -> list[str]:
    """The model's columns that no row has a value in. Among ticks, that is an answer."""
    has_any = filled(model.manifest, reading.values).any()
    return [name for name, known in model.levels.items() if "" not in known and not has_any[name]]
