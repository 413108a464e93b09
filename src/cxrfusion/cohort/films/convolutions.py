"""The package's own small networks, run in NumPy. Importing torch would take longer than a thousand films do."""

import functools
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

from cxrfusion.pipeline.arrays import Floats

Layer = tuple[Floats, Floats]  # weights and biases, as torch has them


@functools.cache
def layers_in(path: Path) -> list[Layer]:
    arrays = {name: array.astype(np.float32) for name, array in load_file(path).items()}
    return [(arrays[f"{index}.weight"], arrays[f"{index}.bias"]) for index in range(len(arrays) // 2)]


def convolve(maps: Floats, layer: Layer, stride: int = 1) -> Floats:
    """A 3 x 3 convolution of (films, height, width, channels)."""
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
    patches = sliding_window_view(padded, (3, 3), (1, 2))[:, ::stride, ::stride]
    return np.tensordot(patches, layer[0], ((4, 5, 3), (2, 3, 1))) + layer[1]
