"""One fold's imputed table, as later stages read it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.records import Number, Record
from cxrfusion.pipeline.storage import read_json
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.projection import Projection

# Inside a fold's folder. FITTED is all that a saved model needs to treat a new patient's row the same way.
FITTED = Path("table")
CODING = FITTED / "coding.json"
IMPUTER = FITTED / "imputer.npz"
PROJECTION = FITTED / "projection.npz"
COMPLETED = "completed.npy"


class Filling(Record):
    """What one fold's imputers did."""

    columns_empty_or_constant: int
    columns_in_first_pass: int
    columns_in_second_pass: int
    training_cells_missing: int
    training_outliers_replaced: int
    components: int


class Imputation(Record):
    """metrics/impute.json."""

    folds: dict[str, Filling]
    importance: dict[str, Number]  # each column's share in filling the others, largest first


def load_projection(folder: Path) -> Projection:
    return Projection.load(folder / PROJECTION, Coding.model_validate(read_json(folder / CODING)))


@dataclass(frozen=True)
class Imputed:
    projection: Projection
    completed: Floats  # (cases, coded columns), for every case of the cohort

    @classmethod
    def load(cls, folder: Path) -> "Imputed":
        return cls(load_projection(folder), np.load(folder / COMPLETED))
