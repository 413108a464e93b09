"""Numbers that are no measurement: codes for a missing value, such as -999, and values that no patient can have."""

import re

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.units import Quantity

_CODE = re.compile(r"-[1-9]|-?(9+[6-9]|8{2,}|7{2,}|6{3,})(\.9+)?|-100+|9")
_FEWEST_REPEATS = 3


def _stands_out(code: float, count: int, others: np.ndarray) -> bool:
    low, high, distinct = others.min(), others.max(), len(np.unique(others))
    if code < 0:
        # -1 also belongs to scales such as -1, 0, 1.
        is_spread = (distinct > 5 or high > 10) and (code == -1 or count > 1)
        is_far = code < low - 3 * (high - low) and code < -9
        return is_far or (low >= 0 and (code <= -9 or is_spread))
    if code < 10:
        return high <= 2 and count >= _FEWEST_REPEATS
    if code > (3 if count < _FEWEST_REPEATS else 1.25) * high and (high <= 9 or code >= 99):
        return True
    # Within the range of a skewed lab, a code shows only as a spike.
    near = np.unique(others[np.abs(others - code) < code / 5], return_counts=True)[1]
    return code >= 999 and count >= 5 * near.max(initial=1)


def codes_among(values: pd.Series, trained: list[float] | None = None) -> list[float]:
    """The values that are written like a code and lie where the others do not.

    `trained` has quantiles of a model's training values. A value within their range is then no code.
    """
    counts = values.value_counts(sort=False)
    whole = counts[(counts.index < 0) | (counts.index % 1 == 0) | (counts.index % 1 > 0.89)]
    suspects = {code: count for code, count in whole.items() if _CODE.fullmatch(f"{code:.15g}")}
    # The large ones are set aside together, so that 9998 does not vouch for 9999.
    large = [code for code in suspects if abs(code) >= 999]
    rest = np.append(values[~values.isin(large)].dropna().to_numpy(), trained or [])
    found: list[float] = []
    for code in sorted(suspects, key=abs, reverse=True):
        twins = [each for each in suspects if 90 < abs(code) < 100 and 95 < each / np.sign(code) < 100]
        others = rest[~np.isin(rest, [code, *found, *twins])]
        is_new = not trained or not trained[0] <= code <= trained[-1]
        if is_new and len(others) >= 4 and _stands_out(code, suspects[code], others):
            found.append(code)
    return sorted(found)


def impossible(values: pd.Series, quantity: Quantity | None) -> pd.Series:
    """Which values lie well outside what a patient can have, if the others show that the column is that quantity."""
    if not (quantity and quantity.is_bounded):
        return pd.Series(False, values.index)
    within, near = (
        np.any([values.between(low / slack, high * slack) for low, high in quantity.ranges.values()], axis=0)
        for slack in (1, 1.15)
    )
    is_it = within.sum() >= 0.7 * values.count() and (near & ~within).sum() <= values.count() / 100
    return values.notna() & ~near & is_it
