"""Sentences that a run's report and a validation's share."""

from collections.abc import Mapping

from cxrfusion.report.flow import row_reasons
from cxrfusion.report.numbers import fixed

SMD = "SMD is the absolute standardised difference; above 0.1 is usually taken as an imbalance."
WILSON = "An AUROC's interval is Wilson's, with the bootstrap's variance."
MEASURES = (
    "The AUPRC, sensitivity, specificity, predictive values and observed over expected have Wilson's interval, with "
    "the bootstrap's variance. Calibration curves are lightly penalised logistic regressions on a spline of the "
    "predicted log odds, with a band that is robust to several cases from one patient. Net benefit is that of "
    "decision curve analysis."
)


def said(sentences: dict[str, object]) -> str:
    """Those of the sentences whose condition holds."""
    return " ".join(text for text, holds in sentences.items() if holds)


def interval_words(low: float, high: float, places: int = 3) -> str:
    return f"95% interval {fixed(low, places)} to {fixed(high, places)}"


def call_rule(decision: str) -> str:
    divided = " once it is divided by that class's share in training" * (decision == "balanced")
    return f"A case is called as the class with the highest probability{divided}."


def reasons_words(excluded: Mapping[str, int]) -> str:
    return "; ".join(f"{why} ({count:,})" for why, count in row_reasons(excluded).items())
