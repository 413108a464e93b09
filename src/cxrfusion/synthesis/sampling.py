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
