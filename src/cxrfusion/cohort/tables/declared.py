"""What is known about a column of numbers before its cells are read."""

from dataclasses import dataclass

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.text import ByColumn, fold_label

AS_WRITTEN = "as_written"
QUANTILES = [0.01, 0.05, 0.95, 0.99]  # that a model keeps of its training values
FEWEST_VALUES = 20  # for those to mean something


@dataclass(frozen=True)
class Declared:
    """By the description and the header."""

    codes: frozenset[str] = frozenset()  # folded cells that mean no value
    has_no_codes: bool = False
    vouched: frozenset[str] = frozenset()  # folded cells that `values` gave it
    unit: str | None = None
    heading: str = ""  # all that the header says above it, with any row of units
    is_test: bool = False  # whether it is one of many timed tests, whose rare codes nobody can be asked to list


class Declarations:
    """A description's `missing`, `units` and `values`, for one column after another."""

    def __init__(self, description: Description) -> None:
        self._missing, self._units = ByColumn(description.missing), ByColumn(description.units)
        self._values = ByColumn(description.values)

    def about(self, names: list[str], is_test: bool = False) -> Declared:
        """`names` are all that the column answers to."""
        codes = self._missing.about(names)
        return Declared(
            frozenset(fold_label(code) for entry in codes for code in entry),
            [] in codes,
            frozenset(fold_label(new) for entry in self._values.about(names) for new in entry.values() if new),
            next(iter(self._units.about(names)), None),
            " ".join(names),
            is_test,
        )


@dataclass(frozen=True)
class Trained:
    """By a model, for new patients."""

    quantiles: list[float] | None = None  # from the lowest to the highest
    unit: str | None = None  # "" if the training cells named none, and None if the model did not record that
    is_same_unit: bool = False  # whether the user has vouched for the new patients' unit
