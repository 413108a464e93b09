"""calculator.html: a printed equation as a page. It holds coefficients and rounded centiles, and no patient's data."""

from pathlib import Path
from typing import Any

from cxrfusion.prepare.coding import Column
from cxrfusion.report.numbers import span
from cxrfusion.report.offline import write_offline
from cxrfusion.report.printing import Printed, exact, inputs_of, printed_of
from cxrfusion.report.run import Run
from cxrfusion.report.verdict import flags


def _field(column: Column, printed: list[Printed], unit: str | None) -> dict[str, Any]:
    terms = [term for each in printed for term in each.equation.terms if term.column.name == column.name]
    if column.levels:  # only those that the equation names, since a rare one could identify a patient
        usual = [one.against for each in printed for one in each.equation.contrasts if one.column == column.name]
        levels = [*(term.level for term in terms), *(each for each in usual if each in column.levels)]
        return {"name": column.name, "levels": sorted(set(levels) - {""})}
    ends = [end for term in terms if term.kind != "blank" for end in (term.low, term.high)]
    hint = f"Counts from {exact(min(ends))} to {exact(max(ends))}." if ends else "Only whether it is blank counts."
    return {"name": column.name, "hint": f"In {unit}. {hint}" if unit else hint}


def _numbers(printed: Printed, names: list[str]) -> dict[str, Any]:
    equation = printed.equation
    terms = [
        term.model_dump(exclude={"column"}) | {"field": names.index(term.column.name), "coefficients": coefficients}
        for term, coefficients in zip(equation.terms, equation.coefficients, strict=True)
    ]
    shown = printed.others if len(printed.leaves) == 2 else {name: leaf for leaf, name in enumerate(printed.leaves)}
    return {"intercepts": equation.intercepts, "terms": terms, "shown": list(shown.items())}


def write_calculator(run: Run, path: Path) -> None:
    cases, values = run.cases, dict[str, Any]()
    if results := next((each for each in run.ran if each.equations), None):
        printed = printed_of(results, cases)
        columns, duration = inputs_of(printed), cases.description.targets[cases.target].duration
        area = span(run.evidence.intervals.out_of_fold[results.approach]["auroc"])
        values = {
            "fields": [_field(column, printed, cases.units.get(column.name)) for column in columns],
            "equations": [_numbers(each, [column.name for column in columns]) for each in printed],
            "about": f"The {run.scored.lower()} AUROC of {results.approach} is {area}."
            + f" The risk is for a {duration} of {cases.horizon or 0:g}." * bool(cases.horizon)
            + " The study's report has flags, which cast doubt on that figure." * bool(flags(run)),
        }
    write_offline(path, "calculator.html", "calculator.js", title=f"Calculator: {cases.title}", **values)
