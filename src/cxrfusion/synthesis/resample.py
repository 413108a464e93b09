"""Adding cases without a GAN: by repeating real ones, or by SMOTE between them."""

from collections.abc import Sequence

import numpy as np

from cxrfusion.pipeline.arrays import Floats, Ints


def oversample(labels: Ints, wanted: Ints, seed: int) -> Ints:
    """For each wanted label, a random row that has it."""
    rng = np.random.default_rng(seed)
    rows = np.empty(len(wanted), int)
    for label in np.unique(wanted):
        rows[wanted == label] = rng.choice(np.flatnonzero(labels == label), (wanted == label).sum())
    return rows


def smote(
    arrays: Sequence[np.ndarray], labels: Ints, wanted: Ints, neighbours: int, seed: int, svm: bool = False
) -> list[np.ndarray]:
    """For each wanted label, a case between two real ones, in every array alike. A lone case is repeated.

    With `svm`, new cases gather at the border that a support vector machine finds (SVM-SMOTE).
    """
    flat = [array.reshape(len(array), array[0].size) for array in arrays]
    vectors = np.hstack(flat, dtype=np.float32)
    made = vectors[oversample(labels, wanted, seed)]
    for label in np.unique(wanted):
        if (labels == label).sum() > 1:
            places = np.flatnonzero(wanted == label)
            new = _between(vectors, labels == label, len(places), neighbours, seed, svm)
            made[places[: len(new)]] = new[: len(places)]
    parts = np.split(made, np.cumsum([each.shape[1] for each in flat])[:-1], axis=1)
    return [
        (part.round().clip(0, 255) if array.dtype == np.uint8 else part)
        .astype(array.dtype)
        .reshape(len(wanted), *array.shape[1:])
        for part, array in zip(parts, arrays, strict=True)
    ]


def _between(vectors: Floats, own: np.ndarray, count: int, neighbours: int, seed: int, svm: bool) -> Floats:
    from imblearn.over_sampling import SMOTE, SVMSMOTE

    real = int(own.sum())
    options = {
        "sampling_strategy": {1: real + count},
        "k_neighbors": min(neighbours, real - 1),
        "random_state": seed,
    }
    if svm:
        try:
            sampler = SVMSMOTE(**options, m_neighbors=min(10, len(own) - 1))
            return sampler.fit_resample(vectors, own.astype(int))[0][len(own) :]
        except ValueError:  # every support vector lies among other classes, so there is no border to fill
            pass
    # SMOTE asks for a second class, but only looks at the one that it adds to.
    rows = np.append(np.flatnonzero(own), np.argmin(own))
    return SMOTE(**options).fit_resample(vectors[rows], own[rows].astype(int))[0][len(rows) :]
