"""The section on a model that can be printed."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import stats

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import LEVEL
from cxrfusion.models.equation import Equation
from cxrfusion.models.results import Results
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Formula, Table, Text
from cxrfusion.report.numbers import span, spanned
from cxrfusion.report.printing import Printed, exact, inputs_of, printed_of, spreadsheet, term_words
from cxrfusion.report.run import Run


def _coefficients(printed: Printed) -> pd.DataFrame:
    equation = printed.equation
    rows = [
        ("intercept", equation.intercepts),
        *zip(map(term_words, equation.terms), equation.coefficients, strict=True),
    ]
    titles = {name if len(printed.others) > 1 else "coefficient": leaf for name, leaf in printed.others.items()}
    return pd.DataFrame(
        {"term": text} | {title: exact(printed.against(each, leaf)) for title, leaf in titles.items()}
        for text, each in rows
    )


def _odds_ratios(printed: Printed) -> pd.DataFrame:
    def ratio(log_odds: list[float], errors: list[float], leaf: int) -> str:
        reach = stats.norm.isf((1 - LEVEL) / 2) * (errors[leaf] + errors[printed.reference])  # one of the two is 0
        value, low, high = np.exp(printed.against(log_odds, leaf) + reach * np.array([0, -1, 1]))
        return spanned(value, low, high, 2 if low >= 0.1 else 3)

    titles = {name if len(printed.others) > 1 else "odds ratio": leaf for name, leaf in printed.others.items()}
    return pd.DataFrame(
        {"predictor": each.column, "entry": each.entry, "against": each.against}
        | {title: ratio(each.log_odds, each.error, leaf) for title, leaf in titles.items()}
        for each in printed.equation.contrasts
    )


def _chosen(results: Results, question: int, count: int, printed: Printed) -> pd.DataFrame:
    folds = [Equation(**each.record.equation or {}) for each in results.folds[question::count]]
    final = [column.name for column in printed.equation.columns]
    times = Counter(dict.fromkeys(final, 0))
    times.update(column.name for each in folds for column in each.columns)
    rows = [
        (name, f"{chosen} of {len(folds)}", "yes" if name in final else "no") for name, chosen in times.most_common()
    ]
    return pd.DataFrame(rows, columns=["predictor", "folds that chose it", "in the equation"])


def _by_finding(parts: list[pd.DataFrame], cases: Cases) -> pd.DataFrame:
    return tables.stacked(dict(zip(cases.findings, parts, strict=True)), "finding") if cases.findings else parts[0]


def _spreadsheet(printed: list[Printed], cases: Cases) -> list[Block]:
    cells, formulas = spreadsheet(printed)
    terms, entries = [term for each in printed for term in each.equation.terms], []
    for column in inputs_of(printed):
        levels = dict.fromkeys(repr(term.level) for term in terms if term.column.name == column.name and term.level)
        unit = f" in {cases.units[column.name]}" if column.name in cases.units else ""
        other = f"{', '.join(levels)}, spelt just so, or " * bool(levels)
        entries.append(f"{other}any other entry" if column.levels else f"a plain number{unit}")
    rows = pd.DataFrame({"cell": cells.values(), "predictor": cells.keys(), "what to type, if it is known": entries})
    return [
        Table("spreadsheet", "For a spreadsheet: a patient's values go in these cells.", rows),
        *(Formula(f"In {cell}, {meaning}:", text) for cell, meaning, text in formulas),
    ]


def _blocks(results: Results, run: Run) -> list[Block]:
    cases, name, printed = run.cases, results.approach, printed_of(results, run.cases)
    first = printed[0].leaves[printed[0].reference]
    odds = (
        "each finding"
        if cases.findings
        else f"'{cases.focus}'"
        if len(printed[0].others) == 1
        else f"each class against '{first}'"
    )
    shrinkage = ", ".join(f"{each.equation.shrinkage:.2f}" for each in printed)
    chosen = [_chosen(results, question, len(printed), each) for question, each in enumerate(printed)]
    return [
        Text(
            f"This is the saved model of {name}. Its AUROC of "
            f"{span(run.evidence.intervals.out_of_fold[name]['auroc'])} is that of the whole procedure, with the "
            "predictors chosen anew in each fold. The file calculator.html, beside this page, computes it and holds "
            "no patient's data."
        ),
        Table(
            "equation",
            f"The whole equation of {name}. The log odds of {odds} are the intercept, plus each term times its "
            f"coefficient. The coefficients have been shrunk by a factor of {shrinkage}.",
            _by_finding(list(map(_coefficients, printed)), cases),
        ),
        Table(
            "odds_ratios",
            f"Odds ratios for {odds}, with the other predictors held fixed. A number's 10th and 90th centiles, or "
            "failing those its ends, are held against its median. The 95% intervals do not allow for the choice of "
            "predictors, so they are too narrow, and no ratio shows a cause.",
            _by_finding(list(map(_odds_ratios, printed)), cases),
        ),
        Table(
            "chosen",
            "How often each predictor was chosen. One that few folds chose could well be another.",
            _by_finding(chosen, cases),
        ),
        *_spreadsheet(printed, cases),
    ]


def printed(run: Run) -> list[Block]:
    return next((_blocks(each, run) for each in run.ran if each.equations), [])
