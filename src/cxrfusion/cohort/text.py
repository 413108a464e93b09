"""When two pieces of typed text mean the same."""

import re
import unicodedata

# `None` and `NA` are absent on purpose: they are an oxygen support and a country.
NO_VALUE = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "pending"})


def fold(text: str) -> str:
    """Text without regard to case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_label(text: str) -> str:
    """As `fold`, and `1.0` is `1`: exports write a column of codes so as soon as it has a hole."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(text))
