"""From a completed table to the vector that a network sees: log, standardise, PCA."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import gammaln

from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.parameters import Impute
from cxrfusion.pipeline.storage import read_arrays, write_arrays
from cxrfusion.prepare.coding import Coding


def mle_dimension(spectrum: Floats, cases: int) -> int:
    """The likeliest number of components (Minka, NIPS 2000), for positive variances in falling order.

    It agrees with scikit-learn's `PCA("mle")`, whose Python loops take minutes on several hundred columns.
    """
    size = len(spectrum)
    if size < 3:
        return size
    ranks = np.arange(1, size)
    noise = np.cumsum(spectrum[::-1])[::-1][1:] / (size - ranks)
    halves = (size - ranks + 1) / 2
    freedom = size * ranks - ranks * (ranks + 1) / 2

    def log(values: Floats) -> Floats:
        return np.log(np.maximum(values, 1e-300))

    gaps = np.triu(log(spectrum[:, None] - spectrum) + np.log(cases), 1).sum(axis=1)
    among_kept = np.triu(log(1 / spectrum - 1 / spectrum[:, None]), 1).sum(axis=0)
    against_noise = np.tril(log(1 / noise[:, None] - 1 / spectrum[:-1])).sum(axis=1) * (size - ranks)
    evidence = (
        np.cumsum(gammaln(halves) - halves * np.log(np.pi) - np.log(2))
        - cases / 2 * (np.cumsum(np.log(spectrum))[:-1] + (size - ranks) * np.log(noise))
        + (freedom + ranks) / 2 * np.log(2 * np.pi)
        - (np.cumsum(gaps + among_kept)[:-1] + against_noise + ranks * np.log(cases)) / 2
    )
    return int(ranks[evidence.argmax()])


def _signed_log(values: Floats) -> Floats:
    # Some labs, and all of a standardised export, are zero or negative.
    return np.sign(values) * np.log1p(np.abs(values))


@dataclass(frozen=True)
class Projection:
    coding: Coding
    logged: np.ndarray  # (expanded columns,), like `mean` and `scale`
    mean: Floats
    scale: Floats
    axes: Floats  # (expanded columns, components)

    @classmethod
    def fit(cls, coding: Coding, completed: Floats, settings: Impute) -> "Projection":
        """Categories are centred but not scaled, so that a rare drug does not outweigh a lab."""
        expanded, owners = coding.expand(completed)
        numeric = coding.numeric[owners]
        logged = numeric & settings.log
        values = np.where(logged, _signed_log(expanded), expanded).astype(float)
        mean, spread = values.mean(axis=0), values.std(axis=0)
        scale = np.where(numeric & (spread > 1e-9), spread, 1)
        axes = np.eye(len(owners))
        if settings.pca and owners:
            _, singular, directions = np.linalg.svd((values - mean) / scale, full_matrices=False)
            # One-hot columns, and more columns than rows, leave directions with no variance at all.
            spectrum = singular[singular > 1e-6 * singular[0]] ** 2 / (len(values) - 1)
            axes = directions[: mle_dimension(spectrum, len(values))].T
        return cls(coding, logged, mean, scale, axes)

    def scaled(self, completed: Floats) -> Floats:
        expanded = self.coding.expand(completed)[0]
        return ((np.where(self.logged, _signed_log(expanded), expanded) - self.mean) / self.scale).astype(np.float32)

    def components(self, completed: Floats) -> Floats:
        return (self.scaled(completed) @ self.axes).astype(np.float32)

    def save(self, path: Path) -> None:
        write_arrays(path, ((name, getattr(self, name)) for name in ("logged", "mean", "scale", "axes")))

    @classmethod
    def load(cls, path: Path, coding: Coding) -> "Projection":
        return cls(coding, **read_arrays(path))
