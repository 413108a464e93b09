"""Whether synthetic cases are copies of the patients that they were learnt from."""

from typing import Any

import numpy as np
from scipy.stats import binom, binomtest
from sklearn.metrics import pairwise_distances_argmin

from cxrfusion.pipeline.arrays import Floats


def _nearest(vectors: Floats, train: Floats) -> Floats:
    return np.linalg.norm(vectors - train[pairwise_distances_argmin(vectors, train)], axis=1)


def copy_check(synthetic: Floats, train: Floats, unseen: Floats) -> dict[str, Any]:
    """Real patients whom the GAN never saw show how near to a training patient a stranger comes.

    A synthetic case counts as a copy within half the distance of the nearest 5% of those. A table may say so
    little that strangers have the very same rows. Then only the matches beyond what chance can explain are copies.
    """
    made, strangers = _nearest(synthetic, train), _nearest(unseen, train)
    limit = np.percentile(strangers, 5) / 2
    copies = (made <= limit).sum()
    if limit == 0:
        chance = binomtest(int((strangers == 0).sum()), len(strangers)).proportion_ci().high
        copies = max(0, copies - int(binom.ppf(0.95, len(made), chance)))
    return {
        "copies": copies,
        "share_of_copies": copies / len(made),
        "share_of_unseen_patients_as_near": (strangers <= limit).mean(),
        "median_distance_synthetic": np.median(made),
        "median_distance_unseen_patients": np.median(strangers),
    }
