"""Everything that a finished run left, for the report to draw on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.parameters import Parameters
from cxrfusion.core.storage import read_json
from cxrfusion.evaluation.pooled import Pooled, pool
from cxrfusion.prepare.folds import Fold, load_folds

METRICS = (
    *("cohort", "split", "impute", "ctgan", "cgan", "audit", "explanations"),
    *("summary", "verdict", "details", "pairwise", "intervals", "comparisons", "calibration", "subgroups"),
)


@dataclass(frozen=True)
class Run:
    parameters: Parameters
    cases: Cases
    folds: list[Fold]
    results: list[Results]
    metrics: dict[str, Any]  # the files under metrics/, by name

    @classmethod
    def load(cls, parameters: Parameters) -> "Run":
        metrics = {name: read_json(paths.METRICS / f"{name}.json") for name in METRICS}
        for content in metrics.values():
            content.pop("simulated", None)
        return cls(
            parameters, Cases.load(), load_folds(), [Results.load(name) for name in parameters.approaches], metrics
        )

    @cached_property
    def pooled(self) -> dict[str, Pooled]:
        return {each.approach: pool(each, self.cases, self.folds) for each in self.results if not each.skipped}

    @property
    def scored(self) -> str:
        """What the scores are called: a single test set has no folds."""
        return "Out-of-fold" if len(self.folds) > 1 else "Test"
