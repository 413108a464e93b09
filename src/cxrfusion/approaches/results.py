"""What the train stage hands to evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cxrfusion.core import paths
from cxrfusion.core.arrays import Floats
from cxrfusion.core.parameters import DecisionRule, Modality
from cxrfusion.core.storage import atomic, read_arrays, read_json, write_arrays, write_json

_PARTS = ("shares", "validation", "test", "external")


@dataclass(frozen=True)
class FoldResult:
    """Calibrated (cases, leaves) probabilities, in the order of the fold's own lists of cases."""

    shares: Floats  # the class mix that the model was trained on
    validation: Floats
    test: Floats
    external: Floats
    variants: dict[str, Floats] = field(default_factory=dict)  # on the test cases
    findings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    approach: str
    decision: DecisionRule
    top_down: bool = False
    untrained: bool = False  # whether its trunks started from random weights
    calibrated: bool = False  # as Approach.calibrated
    imputed: bool = False  # whether it took the table from the impute stage
    skipped: str | None = None
    modalities: Sequence[Modality] = ()
    weights: str | None = None  # the folder of weights that it was trained with
    folds: list[FoldResult] = field(default_factory=list)

    def save(self, root: Path = paths.TRAINING) -> None:
        with atomic(root / self.approach, folder=True) as scratch:
            folds = [{"variants": list(fold.variants), "findings": fold.findings} for fold in self.folds]
            write_json(scratch / "results.json", vars(self) | {"folds": folds})
            for number, fold in enumerate(self.folds):
                variants = {f"variant{index}": each for index, each in enumerate(fold.variants.values())}
                write_arrays(
                    scratch / f"{number}.npz",
                    ({part: getattr(fold, part) for part in _PARTS} | variants).items(),
                )

    @classmethod
    def load(cls, approach: str, root: Path = paths.TRAINING) -> "Results":
        about, folds = read_json(root / approach / "results.json"), []
        for number, fold in enumerate(about["folds"]):
            arrays = read_arrays(root / approach / f"{number}.npz")
            variants = {name: arrays[f"variant{index}"] for index, name in enumerate(fold["variants"])}
            folds.append(
                FoldResult(**{part: arrays[part] for part in _PARTS}, variants=variants, findings=fold["findings"])
            )
        return cls(**about | {"folds": folds})
