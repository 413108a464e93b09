"""The cases that ingest settles on, as every later stage reads them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.censoring import censoring_weights
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.flow import CENSORED
from cxrfusion.cohort.target import PRESENT
from cxrfusion.cohort.timed.known import Test
from cxrfusion.cohort.tree import UNKNOWN, LabelTree
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.storage import atomic, read_json, write_json

READER = "reader:"  # the prefix of a column with a person's own call
FINDING = "finding:"  # the prefix of a column with the label for one finding
SCORE = "score:"  # the prefix of a column with an existing score
FOLLOWED = "followed"  # under a horizon, the time to the event, to censoring or to the horizon
ACQUISITION = ("view", "scanner", "height", "width")
_FILES = {"frame": "cases.parquet", "filmless": "filmless.parquet", "filmless_table": "filmless_table.parquet"}


def weights_among(rows: pd.DataFrame) -> Floats:
    """How much each of these rows counts: 0 without a label, and more where it also stands for censored ones."""
    labels = rows["label"].to_numpy()
    return censoring_weights(labels, rows[FOLLOWED].to_numpy()) if FOLLOWED in rows else 1.0 * (labels != UNKNOWN)


@dataclass(frozen=True)
class Cases:
    cohort: str
    target: str
    description: Description
    tree: LabelTree
    focus: str  # the leaf that is also scored against all the rest
    frame: pd.DataFrame  # a row for each case: patient, film, group, label, site, time, age, sex, ACQUISITION, and more
    filmless: pd.DataFrame = field(default_factory=pd.DataFrame)  # see cohort.filmless: group, label, site, time
    filmless_table: pd.DataFrame = field(default_factory=pd.DataFrame)  # their feature columns
    discards: dict[str, float] = field(default_factory=dict)  # by feature, the share of cells with text but no value
    units: dict[str, str] = field(default_factory=dict)  # by feature, where the cells or the description state one
    tests: dict[str, Test] = field(default_factory=dict)  # the timed ones, whose summaries are among the features
    baselines: dict[str, list[str]] = field(default_factory=dict)  # the description's, as the features' own names
    finding: str | None = None  # the one that `asking` chose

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
    def findings(self) -> list[str]:
        """Empty unless the target is a set of findings. A case's own label then says whether it has any."""
        return [name.removeprefix(FINDING) for name in self.frame if name.startswith(FINDING)]

    @property
    def horizon(self) -> float | None:
        return self.description.targets[self.target].horizon if FOLLOWED in self.frame else None

    def asking(self, finding: int) -> "Cases":
        """The same cases under one finding's labels, by its position. A target without findings has just the first."""
        if not self.findings:
            return self
        frame, filmless = (
            each.drop(columns=each.filter(like=FINDING)).assign(label=each.get(FINDING + self.findings[finding], []))
            for each in (self.frame, self.filmless)
        )
        return replace(self, frame=frame, filmless=filmless, finding=self.findings[finding])

    @cached_property
    def questions(self) -> list["Cases"]:
        """For each finding, or for the target as a whole: each has one label tree, and gets models of its own."""
        return list(map(self.asking, range(max(len(self.findings), 1))))

    @property
    def classes(self) -> dict[str, tuple[int, int]]:
        """What is scored against the rest, each leaf or each finding, as the position of a question and a label."""
        if self.findings:
            return {name: (position, self.tree.leaves.index(PRESENT)) for position, name in enumerate(self.findings)}
        return {leaf: (0, label) for label, leaf in enumerate(self.tree.leaves)}

    @property
    def counts(self) -> dict[str, int]:
        """The cases of each of `classes`."""
        return {name: int((self.questions[at].labels == label).sum()) for name, (at, label) in self.classes.items()}

    @property
    def distinct_classes(self) -> dict[str, tuple[int, int]]:
        """`classes`, less the second of two, whose scores and curves would mirror those of the focus."""
        return self.classes if len(self.classes) > 2 else self.focus_classes

    @property
    def focus_classes(self) -> dict[str, tuple[int, int]]:
        """Of `classes`, the focus, or every finding."""
        return self.classes if self.findings else {self.focus: self.classes[self.focus]}

    @property
    def focus_label(self) -> int:
        return self.tree.leaves.index(self.focus)

    @property
    def focus_name(self) -> str:
        return "any finding" if self.findings else self.finding or self.focus

    @property
    def unknown_name(self) -> str:
        """What a case without a label is."""
        return CENSORED if self.horizon else "uncertain"

    @property
    def strata(self) -> Ints:
        """What folds are balanced on: the label or, of several findings, the rarest that a case has."""
        if not self.findings:
            return np.where(self.labels == UNKNOWN, len(self.tree.leaves), self.labels)
        present = self.frame.filter(like=FINDING).to_numpy() == 1
        return np.column_stack([present[:, present.sum(axis=0).argsort(kind="stable")], np.ones(len(self))]).argmax(1)

    @property
    def followed(self) -> Floats | None:
        return self.frame[FOLLOWED].to_numpy() if FOLLOWED in self.frame else None

    @property
    def leaf_names(self) -> tuple[str, ...]:
        """As a reader is shown them."""
        return (
            (f"no {self.focus_name.removeprefix('any ')}", self.focus_name)
            if self.findings or self.finding
            else self.tree.leaves
        )

    def patients(self, rows: Ints | Bools) -> int:
        """Among these cases. Ids that share a film count as one."""
        return len(np.unique(self.groups[rows]))

    def weights(self, rows: Ints) -> Floats:
        """For every case, how much it counts among these rows. Any other counts 0."""
        found = np.zeros(len(self))
        found[rows] = weights_among(self.frame.filter(["label", FOLLOWED]).iloc[rows])
        return found

    @property
    def title(self) -> str:
        """How figures and messages name these cases."""
        finding = f": {self.finding}" * bool(self.finding)
        return f"{self.cohort}{' (simulated)' * self.simulated}, {self.target}{finding}"

    def save(self, folder: Path) -> None:
        with atomic(folder, folder=True) as scratch:
            for name, file in _FILES.items():
                getattr(self, name).to_parquet(scratch / file)
            keys = ("cohort", "target", "focus", "discards", "units", "tests", "baselines")
            about = {key: getattr(self, key) for key in keys}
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
        about["tests"] = {name: Test(**each) for name, each in about["tests"].items()}
        return cls(**about, **frames, description=description, tree=tree)
