"""What the plan asks the two GAN stages to make, and what they hand on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from cxrfusion.core import paths
from cxrfusion.core.arrays import Floats, Ints, Pixels
from cxrfusion.core.documents import Section
from cxrfusion.core.parameters import Modality
from cxrfusion.core.storage import atomic, read_arrays, read_json, write_arrays, write_json
from cxrfusion.core.workers import spread
from cxrfusion.prepare.folds import Fold

ORDER = "synthesis.json"


class Order(Section):
    modalities: list[Modality] = Field(default_factory=list)  # none if no approach wants synthetic cases
    max_ratio: float | None = None

    def fill(
        self, make: Callable[..., dict[str, Any]], modality: Modality, folds: list[Fold], folder: Path
    ) -> dict[str, Any]:
        """Have `make` write each fold's cases into `folder`, and return the measures that it gives for each."""
        folds = folds if self.modalities else []
        with atomic(folder, folder=True) as scratch:
            write_json(scratch / ORDER, self.model_dump())  # so that the folder is never empty, which DVC warns of
            alone = modality not in self.modalities
            found = list(spread(partial(make, folder=scratch), folds, "GAN folds", alone, accelerated=True))
        return {fold.name: each for fold, each in zip(folds, found, strict=True) if each}


def load_order(folder: Path = paths.PLAN) -> Order:
    return Order.model_validate(read_json(folder / ORDER))


@dataclass(frozen=True)
class Synthetic:
    """One fold's synthetic cases."""

    labels: Ints
    rows: Floats | None = None  # (cases, coded columns), like the completed table
    films: Pixels | None = None

    def save(self, folder: Path, fold: str) -> None:
        write_arrays(folder / f"{fold}.npz", ((name, array) for name, array in vars(self).items() if array is not None))

    @classmethod
    def load(cls, folder: Path, fold: str) -> "Synthetic | None":
        path = folder / f"{fold}.npz"
        return cls(**read_arrays(path)) if path.is_file() else None
