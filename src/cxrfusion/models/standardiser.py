"""Film features on the scale of the training cases'."""

from dataclasses import dataclass

import numpy as np

from cxrfusion.pipeline.arrays import Floats

REACH = 10  # standard deviations; a unit that hardly ever fires would otherwise swamp the rest when it does


@dataclass(frozen=True)
class Standardiser:
    """scikit-learn's scaler as plain arrays, with a clip."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, matrix: Floats) -> "Standardiser":
        from sklearn.preprocessing import StandardScaler

        if not matrix.size:
            return cls(np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))
        scaler = StandardScaler().fit(matrix)
        return cls(scaler.mean_, scaler.scale_)

    def apply(self, matrix: Floats, reach: float = REACH) -> Floats:
        values = np.subtract(matrix, self.mean, dtype=self.mean.dtype)
        values /= self.scale
        return values.clip(-reach, reach, out=values)
