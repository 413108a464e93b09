"""How numbers are written."""

import pandas as pd

from cxrfusion.evaluation.results import Span

UNDEFINED = "undefined"


def fixed(value: float, places: int = 3) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:z.{places}f}"


def spanned(value: float, low: float, high: float, places: int = 3) -> str:
    """A value with its interval."""
    return fixed(value, places) + f" ({fixed(low, places)} to {fixed(high, places)})" * bool(pd.notna(value + low))


def span(found: Span, places: int = 3) -> str:
    return spanned(found.value, found.low, found.high, places)


def percent(value: float) -> str:
    return UNDEFINED if pd.isna(value) else f"{value:.0%}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else fixed(value)


def counted(count: float, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
