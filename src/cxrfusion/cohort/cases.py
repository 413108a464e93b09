"""The cases that ingest settles on, as every later stage reads them."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.storage import atomic, read_json, write_json

READER = "reader:"  # the prefix of a column with a person's own call
ACQUISITION = ("view", "scanner", "height", "width")
_FILES = {"frame": "cases.parquet", "filmless": "filmless.parquet", "filmless_table": "filmless_table.parquet"}


@dataclass(frozen=True)
class Cases:
    cohort: str
    target: str
    description: Description
    tree: LabelTree
    focus: str  # the leaf that is also scored against all the rest
    frame: pd.DataFrame  # a row for each case: patient, film, group, label, site, time, age, sex, ACQUISITION, readers
    filmless: pd.DataFrame = field(default_factory=pd.DataFrame)  # see cohort.filmless: group, label, site, time
    filmless_table: pd.DataFrame = field(default_factory=pd.DataFrame)  # their feature columns
    discards: dict[str, float] = field(default_factory=dict)  # by feature, the share of cells with text but no value
    units: dict[str, str] = field(default_factory=dict)  # by feature, where the cells or the description state one

    @property
    def simulated(self) -> bool:
        return self.description.simulated

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def labels(self) -> Ints:
        return self.frame["label"].to_numpy()

    @property
    def groups(self) -> Ints:
        return self.frame["group"].to_numpy()

    @property
    def title(self) -> str:
        """How figures and messages name these cases."""
        return f"{self.cohort}{' (simulated)' if self.simulated else ''}, {self.target}"

    def save(self, folder: Path) -> None:
        with atomic(folder, folder=True) as scratch:
            for name, file in _FILES.items():
                getattr(self, name).to_parquet(scratch / file)
            about = {key: getattr(self, key) for key in ("cohort", "target", "focus", "discards", "units")}
            write_json(
                scratch / "target.json",
                {**about, "tree": self.tree.paths, "description": self.description.model_dump()},
            )

    @classmethod
    def load(cls, folder: Path) -> "Cases":
        about = read_json(folder / "target.json")
        tree = LabelTree.of(about.pop("tree"))
        description = Description.model_validate(about.pop("description"))
        frames = {name: pd.read_parquet(folder / file) for name, file in _FILES.items()}
        return cls(**about, **frames, description=description, tree=tree)
