"""Adding cases without a GAN: by repeating real ones, or by SMOTE between them."""

import numpy as np

from cxrfusion.core.arrays import Floats, Ints


def oversample(labels: Ints, wanted: Ints, seed: int) -> Ints:
    """For each wanted label, a random row that has it."""
    rng = np.random.default_rng(seed)
    rows = np.empty(len(wanted), int)
    for label in np.unique(wanted):
        rows[wanted == label] = rng.choice(np.flatnonzero(labels == label), (wanted == label).sum())
    return rows


def smote(vectors: Floats, labels: Ints, wanted: Ints, neighbours: int, seed: int) -> Floats:
    """For each wanted label, a vector between two real ones that have it. A lone case is repeated."""
    from imblearn.over_sampling import SMOTE

    made = vectors[oversample(labels, wanted, seed)]
    for label in np.unique(wanted):
        real, count = int((labels == label).sum()), int((wanted == label).sum())
        if real > 1:
            sampler = SMOTE(sampling_strategy={1: real + count}, k_neighbors=min(neighbours, real - 1), random_state=seed)
            # SMOTE asks for a second class, but only looks at the one that it adds to.
            rows = np.append(np.flatnonzero(labels == label), np.argmax(labels != label))
            made[wanted == label] = sampler.fit_resample(vectors[rows], (labels[rows] == label).astype(int))[0][-count:]
    return made
