"""What a column holds, by its content and its name, and whether a model may see it."""

import re
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.tables.cells import among
from cxrfusion.cohort.tables.ids import ANY_ID, is_code
from cxrfusion.cohort.tables.numbers import read_numbers
from cxrfusion.cohort.tables.table import PRESSURE
from cxrfusion.cohort.tables.times import read_times
from cxrfusion.cohort.tables.units import AGE, quantity_named
from cxrfusion.cohort.tables.values import is_no_result
from cxrfusion.cohort.text import NOT_MEASURED, fold_label, words_of

MOST_LEVELS = 60
_SAMPLE = 300
# These are matched against a column's name, split into lower-case words.
_IDENTIFIER = (
    r"\b(id|uid|mrn|ssn|nhs|dob|zip|url|doi|file|path)\b|birth(?! ?weight)|phone|address|e ?mail|postcode|accession|"
    r"(sur|fore|first ?|last ?|full ?)name|folder|licen[cs]e|initials|passport|insurance"
)
OUTCOME = r"outcome|surv|death|died|dead|deceas|mortal|expire|prognos|结局|转归"
_AFTERWARDS = (
    rf"{OUTCOME}|诊断|\b(icu|itu|s?los|ward|dod)\b|intensive|tubat|ventilat|\bvent\b|"
    r"^(re ?|hospital )?admission$|hospitali[sz]|discharg|length of stay|supplemental|diagnos|finding|"
    r"\blabel|\bclass\b|\btarget\b|radiologist|\breport|impression|\bicd|follow ?up|\bduring\b|charges|cost|cst$|"
    r"^(d|event|fu) ?time$|days? to|time to|\bprg|\bdnr|therap"
)
_OF_THE_FILM = (
    r"\b(modality|scanner|manufacturer|pixel|spacing|resolution|kvp|bbox|photometric|view|projection)\b|"
    r"\b(image|img|film)\b|^(width|rows|columns|cols|[xyw]|[xy] ?m(in|ax))$"
)
_TALLEST = 260  # cm


@dataclass(frozen=True)
class Column:
    name: str
    cells: pd.Series

    @cached_property
    def words(self) -> str:
        return words_of(self.name)

    def is_called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    @cached_property
    def filled(self) -> pd.Series:
        return self.cells[~among(self.cells, NOT_MEASURED)]

    @cached_property
    def sample(self) -> pd.Series:
        return self.filled.iloc[:: len(self.filled) // _SAMPLE + 1]

    @cached_property
    def levels(self) -> int:
        return len(set(map(fold_label, self.filled.unique())))

    @cached_property
    def numbers(self) -> pd.Series:
        """The sample as numbers, less its words for no result. Of a blood pressure, the first."""
        results = self.sample[~self.sample.map(is_no_result).astype(bool)]
        return read_numbers([results.str.replace(PRESSURE, r"\1", regex=True)], "point")[0].values

    @cached_property
    def share_of_dates(self) -> float:
        has_date = self.sample.str.contains(r"\d[/ -]\w|\d\. ?\d+\. ?\d|[a-z] \d|\d[a-z]{3}\d|\d[年년]", case=False)
        written = self.sample[has_date | (self.is_called("date") & self.sample.str.fullmatch(r"\d{8}"))]
        counts = (read_times(written, order).count() for order in ("day_first", "month_first"))
        return max(counts) / max(len(self.sample), 1)

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows."""
        is_whole = (
            len(self.filled) == len(self.cells) == self.levels > 9 and self.cells.str.fullmatch(r"\d{1,15}").all()
        )
        return bool(is_whole and self.cells.astype(int).is_monotonic_increasing and not quantity_named(self.name))

    @property
    def is_later(self) -> bool:
        """Whether its name says that it is an outcome, or was recorded during the stay."""
        is_later = self.is_called(_AFTERWARDS) or (self.is_called("ad+mit") and self.levels <= 5)
        return is_later and quantity_named(self.name) is not AGE

    @property
    def kind(self) -> str:
        """ "numeric" or "categorical", or why the column is no feature."""
        is_age = quantity_named(self.name) is AGE
        is_number = self.numbers.notna().mean() > (0.5 if is_age else 0.8)
        has_few = self.levels <= max(2, min(MOST_LEVELS, len(self.filled) / MIN_SHARED))
        is_unique = self.levels > 0.9 * len(self.filled) and is_code(self.sample) and not quantity_named(self.name)
        reasons = {
            "is empty or constant": self.sample.empty or self.cells.nunique() < 2,
            "looks like a name or an identifier": self.is_called(_IDENTIFIER)
            or (self.is_called("name") and not has_few)
            or (is_unique and (self.is_called(ANY_ID) or self.sample.str.len().min() > 5)),
            "numbers the rows": self.is_counter and not self.is_called(r"^[a-z]+\d*$"),
            "looks like an outcome, or something known only afterwards": self.is_later,
            "describes the film, not the patient": (self.is_called(_OF_THE_FILM) and not is_age)
            or (self.is_called("^(height|h)$") and self.numbers.median() > _TALLEST),
            "is a date, which would tell a model when a disease was about": not is_age
            and (self.is_called(r"\b(date|datetime|timestamp)\b|^year$") or self.share_of_dates > 0.5),
            "numeric": is_number and self.levels > 2,
            "categorical": has_few and self.sample.str.len().mean() < 40,
        }
        return next((kind for kind, holds in reasons.items() if holds), "is free text, or differs for nearly everyone")
