"""What is known about a column of numbers before its cells are read."""

from dataclasses import dataclass

AS_WRITTEN = "as_written"


@dataclass(frozen=True)
class Declared:
    """By the description and the header."""

    codes: frozenset[str] = frozenset()  # folded cells that mean no value
    has_no_codes: bool = False
    vouched: frozenset[str] = frozenset()  # folded cells that `values` gave it
    unit: str | None = None
    heading: str = ""  # all that the header says above it, with any row of units


@dataclass(frozen=True)
class Trained:
    """By a model, for new patients."""

    quantiles: list[float] | None = None  # from the lowest to the highest
    unit: str | None = None  # "" if the training cells named none, and None if the model did not record that
    is_same_unit: bool = False  # whether the user has vouched for the new patients' unit
