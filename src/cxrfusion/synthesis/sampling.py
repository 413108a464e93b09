"""Which real cases a GAN sees at each step."""

import numpy as np
import torch
from torch import Tensor

from cxrfusion.pipeline.arrays import Ints


def leaf_batches(labels: Ints, steps: int, batch_size: int) -> tuple[Tensor, ...]:
    """CTGAN's training by sampling: each leaf is drawn in proportion to the logarithm of its size."""
    counts = np.bincount(labels)[labels]
    rows = torch.multinomial(torch.from_numpy(np.log1p(counts) / counts), steps * batch_size, replacement=True)
    return rows.split(batch_size)


def few_of_each(rows: Ints, labels: Ints, most: int) -> Ints:
    """At most this many of each leaf's cases among `rows`. Folds choose the same ones where they can."""
    shuffled = rows[np.random.default_rng(0).permutation(len(labels))[rows].argsort()]
    return np.sort(np.concatenate([shuffled[labels[shuffled] == label][:most] for label in np.unique(labels[rows])]))
