"""What the plan asks the two GAN stages to make, and what they hand on."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from cxrfusion.core import paths
from cxrfusion.core.arrays import Floats, Ints, Pixels
from cxrfusion.core.documents import Section
from cxrfusion.core.parameters import Modality
from cxrfusion.core.storage import read_arrays, read_json, write_arrays

ORDER = "synthesis.json"


class Order(Section):
    modalities: list[Modality] = Field(default_factory=list)  # none if no approach wants synthetic cases
    max_ratio: float | None = None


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
