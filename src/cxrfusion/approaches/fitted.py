"""One fold's calibrated model, and its files."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from cxrfusion.approaches.calibration import Calibration
from cxrfusion.approaches.contract import Approach
from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.registry import create
from cxrfusion.approaches.setup import Setup
from cxrfusion.core.arrays import Floats
from cxrfusion.core.storage import read_json, write_json
from cxrfusion.core.tree import LabelTree

ABOUT = "fold.json"
STATE = "state.safetensors"


@dataclass(frozen=True)
class FoldModel:
    approach: Approach
    calibration: Calibration
    shares: Floats  # the class mix of the fold's real patients
    held_out: Floats = field(default_factory=lambda: np.empty(0))  # the validation cases'; not saved

    @classmethod
    def fit(cls, setup: Setup, task: Task) -> "FoldModel":
        approach = create(setup).fit(task)
        raw, shares = approach.held_out(task), task.shares
        calibration = (
            Calibration(slope=1, offsets=[0] * len(shares))
            if approach.calibrated
            else Calibration.fit(raw, task.validation.labels, shares)
        )
        return cls(approach, calibration, shares, calibration.apply(raw))

    def probabilities(self, inputs: Inputs) -> Floats:
        return self.calibration.apply(self.approach.probabilities(inputs))

    def save(self, folder: Path) -> None:
        setup = self.approach.setup.model_dump(exclude={"weights"})
        write_json(
            folder / ABOUT,
            {"setup": setup, "calibration": self.calibration.model_dump(), "shares": self.shares},
        )
        state = {name: np.array(array, order="C") for name, array in self.approach.state().items()}
        (folder / STATE).write_bytes(save(state))

    @classmethod
    def load(cls, folder: Path, tree: LabelTree, weights: str | None = None) -> "FoldModel":
        about = read_json(folder / ABOUT)
        approach = create(Setup(**about["setup"], weights=weights)).restore(tree, load_file(folder / STATE))
        return cls(approach, Calibration(**about["calibration"]), np.array(about["shares"]))
