"""An equation in words, and as a spreadsheet's formulas."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from openpyxl.utils import get_column_letter

from cxrfusion.cohort.cases import Cases
from cxrfusion.models.equation import Equation, Term
from cxrfusion.models.results import Results
from cxrfusion.prepare.coding import Column


def exact(value: float) -> str:
    return np.format_float_positional(value + 0.0, trim="-")


def term_words(term: Term) -> str:
    name = term.column.name
    if term.kind in ("blank", "level"):
        return f"1 if {name} is {repr(term.level) if term.level else 'blank'}"
    held = (
        f"{name}, held between {exact(term.low)} and {exact(term.high)}, or "
        f"{exact(np.clip(term.fill, term.low, term.high))} if blank"
    )
    return f"the natural logarithm of ({held})" if term.kind == "log" else held


def _term_formula(term: Term, cell: str) -> str:
    if term.kind == "level":
        as_text = f"""LOWER(TRIM({cell}))="{term.level.replace('"', '""')}\""""
        # A spreadsheet makes a number of a typed 01, and may of TRUE.
        number = pd.to_numeric({"true": 1, "false": 0}.get(term.level, term.level), errors="coerce")
        return f"IF(ISNUMBER({cell}),{cell}={exact(number)},{as_text})" if np.isfinite(number) else f"({as_text})"
    if term.kind == "blank":
        return f"NOT(ISNUMBER({cell}))"
    held = f"MEDIAN({exact(term.low)},{exact(term.high)},IF(ISNUMBER({cell}),{cell},{exact(term.fill)}))"
    return f"LN({held})" if term.kind == "log" else held


@dataclass(frozen=True)
class Printed:
    """An equation as a reader is shown it: each class against a reference."""

    equation: Equation
    leaves: tuple[str, ...]
    reference: int

    @property
    def others(self) -> dict[str, int]:
        return {name: leaf for leaf, name in enumerate(self.leaves) if leaf != self.reference}

    def against(self, by_leaf: list[float], leaf: int) -> float:
        return by_leaf[leaf] - by_leaf[self.reference]

    def formula(self, leaf: int, cells: dict[str, str]) -> str:
        """Its log odds against the reference."""
        pairs = zip(self.equation.terms, self.equation.coefficients, strict=True)
        slopes = [
            (exact(self.against(each, leaf)), _term_formula(term, cells[term.column.name])) for term, each in pairs
        ]
        terms = (f"{'+' * (slope[0] != '-')}{slope}*{text}" for slope, text in slopes)
        return exact(self.against(self.equation.intercepts, leaf)) + "".join(terms)


def reference_leaf(cases: Cases) -> int:
    """What log odds are printed against. Of two, it is not the focus."""
    return 1 - cases.focus_label if len(cases.tree.leaves) == 2 else 0


def printed_of(results: Results, cases: Cases) -> list[Printed]:
    pairs = zip(results.equations, cases.questions, strict=False)
    return [Printed(Equation(**each), asked.leaf_names, reference_leaf(cases)) for each, asked in pairs]


def inputs_of(printed: list[Printed]) -> list[Column]:
    return list({column.name: column for each in printed for column in each.equation.columns}.values())


def spreadsheet(printed: list[Printed]) -> tuple[dict[str, str], list[tuple[str, str, str]]]:
    """For a patient in row 2: the cell of each column, and then each formula's cell, meaning and text."""
    cells = {column.name: f"{get_column_letter(number)}2" for number, column in enumerate(inputs_of(printed), 1)}
    formulas: list[tuple[str, str, str]] = []

    def add(meaning: str, text: str) -> str:
        formulas.append((f"{get_column_letter(len(cells) + len(formulas) + 1)}2", meaning, f"={text}"))
        return formulas[-1][0]

    for each in printed:
        if len(each.leaves) == 2:
            ((name, leaf),) = each.others.items()
            add(f"the probability of '{name}'", f"1/(1+EXP(-({each.formula(leaf, cells)})))")
            continue
        first = each.leaves[each.reference]
        odds = {
            name: add(f"the odds of '{name}' against '{first}'", f"EXP({each.formula(leaf, cells)})")
            for name, leaf in each.others.items()
        }
        for name in each.leaves:
            add(f"the probability of '{name}'", f"{odds.get(name, 1)}/(1+{'+'.join(odds.values())})")
    return cells, formulas
