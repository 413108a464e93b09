"""When two pieces of typed text mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

# `None` and `NA` are absent on purpose: they are an oxygen support and a country.
NO_VALUE = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "pending"})
BLANKS = NO_VALUE - {"pending"} | {"na", "none", "-", "--", "."}  # how programs and people write an empty cell
NOT_MEASURED = BLANKS | {"pending", "inf", "-inf", "not done", "not_done", "unknown"}
PLACEHOLDERS = NOT_MEASURED - {"none", ""} | {"todo", "tbd", "unlabelled", "unlabeled"}  # where a label is due
UNMATCHED = "#N/A"  # the cells of a joined table, in a row that it has no match for
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff]")
_WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
SEVERAL = re.compile(r" ?(?:[;|]|(?<!\d),|,(?!\d)) ?")  # what separates the entries of one cell


class Number(str):
    """A cell that its file stores as a number, so its point is a decimal point whatever the other cells have."""


def fold(text: str) -> str:
    """Text without regard to case, spacing or Unicode form."""
    plain = text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(plain.casefold().split())


def fold_label(text: str) -> str:
    """As `fold`, and `1.0` is `1`: exports write a column of codes so as soon as it has a hole."""
    return whole[1] if (whole := _WHOLE.match(folded := fold(text))) else folded


def in_order(label: str) -> str:
    """A folded cell of several entries, the same in whichever order they are written."""
    return ";".join(sorted(filter(None, SEVERAL.split(label)))) or label


def words_of(name: str) -> str:
    """A column's name as lower-case words: `PatientID` and `patient_id` are both `patient id`."""
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name))


def fits(text: str, pattern: str) -> bool:
    """Whether folded text fits a pattern. `*` is the only wildcard, since units contain the others."""
    return bool(re.fullmatch(".*".join(map(re.escape, fold(pattern).split("*"))), text))


class ByColumn(Generic[T]):
    """One of a description's mappings from columns' names, in which `*` is a wildcard."""

    def __init__(self, entries: Mapping[str, T]) -> None:
        self._named = {fold(key): entry for key, entry in entries.items()}
        self._patterns = [key for key in self._named if "*" in key]

    def about(self, names: Iterable[str]) -> list[T]:
        """The entries for a column with these names, with those of wildcards last."""
        folded = list(map(fold, names)) if self._named else []
        keys = [*folded, *(key for key in self._patterns if any(fits(name, key) for name in folded))]
        return [self._named[key] for key in dict.fromkeys(keys) if key in self._named]
