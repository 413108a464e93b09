"""Whether the cohort is big enough, by Riley and colleagues' criteria (Statistics in Medicine 2019; BMJ 2020)."""

import math

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.results import Span
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.records import Number, Record
from cxrfusion.prepare.coding import Coding

_EXPLAINED = 0.15  # Nagelkerke's R², which they advise when nothing else is known
_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05


def _per_parameter(share: float, r_squared: float | None) -> float:
    """Patients, for little overfitting and little optimism in R². `r_squared` is Cox and Snell's."""
    most = 1 - (share**share * (1 - share) ** (1 - share)) ** 2
    r_squared = r_squared or _EXPLAINED * most
    shrinkages = _SHRINKAGE, r_squared / (r_squared + _OPTIMISM * most)
    return max(1 / ((each - 1) * math.log(1 - r_squared / each)) for each in shrinkages)


def riley_minimum(parameters: int, share: float, r_squared: float | None = None) -> int:
    """The third criterion is that the overall risk is known to within five points."""
    return math.ceil(max(parameters * _per_parameter(share, r_squared), (1.96 / _MARGIN) ** 2 * share * (1 - share)))


class CurvePoint(Record):
    patients: int  # that a fold's model could learn from
    auroc: Span
    log_loss: Number


class SampleSize(Record):
    """metrics/sample_size.json."""

    event: str  # the focus class, or the rarest finding
    patients: int
    events: int
    parameters: int  # that the table's columns offer
    minimum_patients: int
    minimum_events: int
    parameters_supported: int
    learning_curve: list[CurvePoint]

    def in_words(self, opening: str = "There are") -> str:
        have = f"{opening} {self.patients:,} patients, {self.events:,} of them with '{self.event}'."
        need = f"{self.minimum_patients:,} patients, {self.minimum_events:,} of them with it"
        if not self.parameters:
            return f"{have} Riley's minimum sample size for the overall risk alone is {need}. It does not cover films."
        return (
            f"{have} Riley's minimum sample size for a regression on the table's {self.parameters:,} candidate "
            f"parameters is {need}, assuming a Nagelkerke R² of {_EXPLAINED}. These patients are enough for "
            f"{self.parameters_supported:,} parameters."
        )


def sample_size(cases: Cases, table: pd.DataFrame, rows: Ints) -> SampleSize:
    """For a model that learns from these cases. It has no learning curve yet."""
    sides = {
        name: (cases.questions[at], cases.questions[at].labels[rows] == label)
        for name, (at, label) in cases.focus_classes.items()
    }
    event = min(sides, key=lambda name: sides[name][1].sum())
    asked, positive = sides[event]
    share = float(np.clip(np.average(positive, weights=asked.weights(rows)[rows]), 1e-4, 1 - 1e-4))
    parameters = sum(max(count - 1, 1) for count in Coding.fit(table.iloc[rows]).level_counts)
    patients, minimum = cases.patients(rows), riley_minimum(parameters, share)
    return SampleSize(
        event=event,
        patients=patients,
        events=cases.patients(rows[positive]),
        parameters=parameters,
        minimum_patients=minimum,
        minimum_events=math.ceil(minimum * share),
        parameters_supported=int(patients / _per_parameter(share, None)) * (patients >= riley_minimum(0, share)),
        learning_curve=[],
    )
