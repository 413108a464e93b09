"""One fold's calibrated model, and its files."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extractor import Weights
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.contract import Approach, Learner
from cxrfusion.models.fit_record import FIRST_FIT_KEPT
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.registry import create
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import read_json, write_json
from cxrfusion.prepare.coding import Coding

ABOUT = "fold.json"
STATE = "state.safetensors"
_COMPARED = 1000  # cases


@dataclass(frozen=True)
class FoldModel:
    learner: Learner
    calibration: Calibration
    shares: Floats  # the class mix of the fold's real patients
    held_out: Floats = field(default_factory=lambda: np.empty(0))  # the validation cases'; not saved

    @property
    def approach(self) -> Approach:
        return self.learner.approach

    @classmethod
    def fit(cls, config: Configuration, known: KnownCases) -> "FoldModel":
        return cls.first_fit(config, known).final_fit(known)

    @classmethod
    def first_fit(cls, config: Configuration, known: KnownCases) -> "FoldModel":
        """A first fit, which the validation patients stop, tune and calibrate."""
        approach = create(config)
        if not approach.sees_films and not Coding.fit(known.train.inputs.table).columns:
            raise InputError("every feature column is empty or constant among the training patients.")
        learner = approach.learner().fit(known)
        raw, shares = learner.held_out(known), known.shares
        calibration = (
            Calibration(slope=1, offsets=[0] * len(shares))
            if approach.calibrated
            else Calibration.fit(raw, known.validation.labels, shares, known.validation.weights)
        )
        return cls(learner, calibration, shares, calibration.apply(raw))

    def final_fit(self, known: KnownCases) -> "FoldModel":
        """Fitted again with the validation patients, who can then calibrate nothing.

        So it is calibrated to agree with the first fit, on cases that both learnt from. No label has a part in that.
        """
        if self.approach.calibrated:
            return self
        learner = self.learner.on_whole_fold(known)
        shared = known.train.take(np.random.default_rng(known.seed).permutation(len(known.train.labels))[:_COMPARED])
        wanted = self.probabilities(shared.inputs) * shared.weights[:, None]
        calibration = self.calibration.carried_to(learner.probabilities(shared.inputs), wanted)
        if calibration is None:
            self.learner.record.chosen[FIRST_FIT_KEPT] = True
            return self
        return replace(self, learner=learner, calibration=calibration)

    def probabilities(self, inputs: Inputs) -> Floats:
        return self.calibration.apply(self.learner.probabilities(inputs))

    def save(self, folder: Path) -> None:
        about = {"setup": self.approach.config, "calibration": self.calibration, "shares": self.shares}
        write_json(folder / ABOUT, about)
        state = {name: np.array(array, order="C") for name, array in self.learner.state().items()}
        (folder / STATE).write_bytes(save(state))

    @classmethod
    def load(cls, folder: Path, tree: LabelTree, weights: Weights, trusted: bool) -> "FoldModel":
        about = read_json(folder / ABOUT)
        config = Configuration(**about["setup"], weights=weights, trusted=trusted)
        learner = create(config).learner().restore(tree, load((folder / STATE).read_bytes()))
        return cls(learner, Calibration(**about["calibration"]), np.array(about["shares"]))
