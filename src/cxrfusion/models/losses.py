"""The log loss, by which models are both chosen and scored."""

import numpy as np

from cxrfusion.pipeline.arrays import Floats, Ints


def case_losses(labels: Ints, probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-15))
