"""Which of the new patients' cells the model cannot use, and when a whole column is so wrong that nothing is scored."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from cxrfusion.cohort.tables.columns import Reading
from cxrfusion.cohort.tables.ticks import respelt
from cxrfusion.cohort.text import BLANKS, fold
from cxrfusion.models.novelty import FEWEST_NEW, is_rescaled
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.errors import InputError
from cxrfusion.prepare.coding import MOST_LEVELS

_BY_CHANCE = 0.001


def as_trained(model: SavedModel, reading: Reading) -> Reading:
    """The model's columns under the model's names. One that the table cannot give is empty.

    A category that training never saw is discarded, unless it is another way to write a blank or a tick.
    """
    kinds = {name: float if kind == "numeric" else object for name, kind in model.manifest.columns.items()}
    own = {fold(name): name for name in kinds}

    def aligned(frame: pd.DataFrame, absent: object) -> pd.DataFrame:
        return frame.rename(columns=lambda name: own[fold(name)]).reindex(columns=list(kinds), fill_value=absent)

    cells, discarded = aligned(reading.cells, ""), aligned(reading.discarded, False)
    values = aligned(reading.values, np.nan).astype(kinds)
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
    """`reading` is `as_trained`. A few rows may all be unusual by chance, so they get notes alone."""
    faults = [_mostly_unusable(model, reading, name) for name in model.levels]
    trusted = set(map(fold, same_units))
    faults += [_on_another_scale(model, reading, name) for name in model.levels if fold(name) not in trusted]
    if len(reading.values) >= FEWEST_NEW and any(faults):
        raise InputError("\n  ".join(each for each in faults if each))


def empty_columns(model: SavedModel, reading: Reading) -> list[str]:
    """The model's columns that no row has a value in. Among ticks, that is an answer."""
    return [name for name, known in model.levels.items() if "" not in known and reading.values[name].isna().all()]
