"""Units of measurement: their spellings, their sizes, and the quantities whose unit shows in the value itself."""

import functools
import re
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from cxrfusion.cohort.text import fold, words_of

Values = TypeVar("Values", float, pd.Series)

_SPELLINGS = {
    "years": "y|yo|y/o|yrs?|years?( ?old)?|岁|歳|세|jahre|ans|años|anos",
    "months": "mos?|mths?|months?( ?old)?|个?月|개월|monate|mois|meses",
    "weeks": "w|wks?|weeks?( ?old)?|周|wochen",
    "days": "d|days?( ?old)?|天|tage|jours|d[ií]as",
    "hours": "hrs?|hours?",
    "minutes": "mins?|minutes?",
    "c": "°c|oc|degc|celsius",
    "f": "°f|of|degf|fahrenheit",
    "%": "percent",
    "lb": "lbs|pounds?",
    "kg": "kgs",
    "in": "inch|inches",
    "/ul": "cells/ul",
    "10^9/l": r"[x×*]?10[\^*e]?(9/l|3/ul)|k|k/ul|/nl",  # noqa: RUF001
    "l/min": "lpm",
}
_SIZES: dict[str, dict[str, float]] = {
    "time": {"years": 365.25, "months": 365.25 / 12, "weeks": 7, "days": 1, "hours": 1 / 24, "minutes": 1 / 1440},
    "mass": {"kg": 1e3, "lb": 453.59237, "oz": 28.349523125, "g": 1, "mg": 1e-3, "ug": 1e-6, "ng": 1e-9, "pg": 1e-12},
    "amount": {"mol": 1, "mmol": 1e-3, "umol": 1e-6, "nmol": 1e-9, "pmol": 1e-12},
    "volume": {"l": 1, "dl": 0.1, "ml": 1e-3, "ul": 1e-6},
    "length": {"m": 1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048},
    "pressure": {"mmhg": 1, "kpa": 7.50062},
    "share": {"%": 0.01, "fraction": 1},
    "count": {"": 1, "10^9": 1e9},
}
_KNOWN = {unit: (kind, size) for kind, sizes in _SIZES.items() for unit, size in sizes.items()}
# People write these out just when they are not the column's own.
UNUSUAL = frozenset({*_SIZES["time"].keys() - {"days"}, "lb", "oz", "in", "ft", "f"})


@functools.cache
def unit_named(text: str) -> str:
    """One spelling for each unit."""
    plain = (
        re.sub("μ|mc(?=[gl])", "u", fold(text)).replace(" ", "").rstrip(".").replace("mm^3", "ul").replace("mm3", "ul")
    )
    return next((unit for unit, spellings in _SPELLINGS.items() if re.fullmatch(spellings, plain)), plain)


def kind_of(unit: str) -> str | None:
    """What a simple unit measures, such as "time"."""
    return _KNOWN[unit][0] if unit and unit in _KNOWN else None


def units_in(name: str) -> list[str]:
    """The units that a column's name states, as in `CRP (mg/L)` or `AgeMonths`."""
    words = re.split(r"[\s_()\[\],]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})", name)
    # A single letter is a unit only in brackets, and `in` is a word.
    units = [unit_named(each) for each in words if len(each) > 1 or f"({each})" in name or f"[{each}]" in name]
    return [unit for unit in units if unit not in ("", "in") and (_measure(unit) or unit in TEMPERATURE.ranges)]


@dataclass(frozen=True)
class Quantity:
    names: str  # a pattern for the words of its column's name
    ranges: dict[str, tuple[float, float]]  # by unit, smaller numbers first: the values that a patient can have
    factor: float | None = None  # from the first unit to the second, where that depends on the substance
    is_bounded: bool = False  # whether a value in no range is surely a slip
    is_clear: bool = True  # whether no patient has, in one unit, a value that lies in the other's range


TEMPERATURE = Quantity(r"\btemp|体温|체온", {"c": (10, 46), "f": (77, 115)}, is_bounded=True)
AGE = Quantity(
    r"^(?!.*gestat).*(\b(age|alter|edad|idade|âge|età|возраст)\b|年龄|年齢|나이)", {"years": (0, 125)}, is_bounded=True
)
SHARE = Quantity(
    r"\b(fi|sp|sa) ?o2|\bsats\b|(o2|oxygen) sat|ha?ematocrit|\bhct\b", {"fraction": (0.1, 1), "%": (1, 100)}
)
_QUANTITIES = (
    TEMPERATURE,
    AGE,
    SHARE,
    Quantity(r"\bheight", {"m": (0.3, 2.5), "cm": (25, 250)}),
    Quantity(r"\bcrea(t|tinine?)?\b", {"mg/dl": (0, 22), "umol/l": (22, 3000)}, 88.42),
    Quantity(r"ha?emoglobin|\bhg?b\b", {"g/dl": (1, 22), "g/l": (22, 260)}),
    Quantity(r"\balb(umin)?\b", {"g/dl": (0.3, 7.5), "g/l": (7.5, 75)}),
    Quantity(r"platelet|\bplt\b", {"10^9/l": (0, 2500), "/ul": (2500, 2.5e6)}),
    Quantity(r"\bwbc\b|leu[ck]ocyte", {"10^9/l": (0, 400), "/ul": (400, 4e5)}, is_clear=False),
    Quantity(r"\bglu(c|cose)?\b", {"mmol/l": (0, 35), "mg/dl": (35, 2500)}, 18.016, is_clear=False),
    Quantity(r"\bbili", dict.fromkeys(["mg/dl", "umol/l"], (0, 900)), 17.1, is_clear=False),  # jaundice looks the same
)
_RELATED = re.compile(r"urin|\bcsf\b|corpusc|a1c|glyc|clearance|ratio\b|mean platelet")  # other quantities


def quantity_named(name: str) -> Quantity | None:
    words = words_of(name)
    return None if _RELATED.search(words) else next((q for q in _QUANTITIES if re.search(q.names, words)), None)


def _measure(unit: str) -> tuple[tuple[str, ...], float] | None:
    """What a unit such as `mg/dl` measures, and its size."""
    parts = unit.split("/")
    if len(parts) > 2 or not all(part in _KNOWN for part in parts):
        return None
    sizes = [_KNOWN[part][1] for part in parts]
    return tuple(_KNOWN[part][0] for part in parts), sizes[0] / [*sizes, 1][1]


def converted(values: Values, old: str, new: str, quantity: Quantity | None = None) -> Values | None:
    """None if the one unit cannot be had from the other."""
    if old == new:
        return values
    if {old, new} == {"c", "f"}:
        return (values - 32) / 1.8 if new == "c" else values * 1.8 + 32
    source, target = _measure(old), _measure(new)
    if source and target and source[0] == target[0]:
        return values * (source[1] / target[1])
    if quantity and quantity.factor:
        first, second = quantity.ranges
        for start, end, factor in ((first, second, quantity.factor), (second, first, 1 / quantity.factor)):
            before, after = converted(1.0, old, start), converted(1.0, end, new)
            if before and after:
                return values * (before * factor * after)
    return None
