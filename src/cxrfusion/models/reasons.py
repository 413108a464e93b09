"""Why this patient: the values that moved a prediction most."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cxrfusion.pipeline.arrays import Floats, Ints

FILM = "the film"  # among the columns
TREND = " last less first"  # after a timed test's name
_LEAST = 0.005  # in log odds


def towards(effects: Floats, leaves: Ints, shares: Floats) -> Floats:
    """From (cases, parts, leaves) moves to (cases, parts): each case's leaf against the others' weighted mean."""
    own = np.eye(len(shares))[leaves]
    others = (1 - own) * shares
    return np.einsum("cpl,cl->cp", effects, own - others / others.sum(axis=1, keepdims=True))


def as_shown(value: object) -> str:
    if pd.isna(value):
        return "blank"
    return np.format_float_positional(value, 5, fractional=False, trim="-") if isinstance(value, float) else str(value)


def _cells(table: pd.DataFrame, name: str) -> np.ndarray | None:
    if name in table:
        return table[name].to_numpy()
    test = name.removesuffix(TREND)
    return None if test == name else (table[f"{test} last"] - table[f"{test} first"]).to_numpy()


def reasons(
    effects: Mapping[str, Floats], table: pd.DataFrame | None, leaves: Ints, shares: Floats, most: int
) -> list[str]:
    """For each case, as in `ldh 900 (+1.20); the film (-0.31)`. `effects` is as from `Learner.effects`."""
    if not effects:
        return [""] * len(leaves)
    names, moves = list(effects), towards(np.stack(list(effects.values()), axis=1), leaves, shares)
    cells = {} if table is None else {name: own for name in names if (own := _cells(table, name)) is not None}

    def reason(case: int, part: int) -> str:
        value = f" {as_shown(cells[names[part]][case])}" if names[part] in cells else ""
        return f"{names[part]}{value} ({moves[case, part]:+.2f})"

    largest = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :most]
    return [
        "; ".join(reason(case, part) for part in parts if abs(moves[case, part]) >= _LEAST)
        for case, parts in enumerate(largest)
    ]
