"""The cascade (the multi-level classification of tuberculosis, pneumonia and its kinds): a small CNN for each
decision, trained on augmented and SMOTE-balanced films. A film reaches a decision only by the calls above it.

docs/cascade.md lists the departures.
"""

from typing import Literal

from pydantic import PositiveInt as Count

from cxrfusion.models.contract import Approach, Learner
from cxrfusion.pipeline.parameters import (
    Augmentation,
    Parameters,
    Schedule,
    Share,
    Side,
)


class Settings(Schedule):
    size: Side
    filters: Count
    pool: Count
    layers: list[Count]
    balance: Literal["smote", "svm_smote", "none"]
    neighbours: Count
    autoencoder_keeps: Share | None
    augmentation: Augmentation


class Cascade(Approach[Settings]):
    settings_type = Settings
    top_down = True
    confined_to = "image"

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        balancing = {"smote": "SMOTE", "svm_smote": "SVM-SMOTE", "none": "nothing"}[settings.balance]
        return (
            f"a small convolutional network for each decision, on augmented {settings.size} px films, with classes "
            f"balanced by {balancing}"
        )

    def learner(self) -> Learner:
        from cxrfusion.approaches.cascade.learner import CascadeLearner

        return CascadeLearner(self)
