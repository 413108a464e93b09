"""The cascade paper's feature selection: keep the pixels that a one-layer autoencoder weighs most."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

_CODE = 64


class _Autoencoder(nn.Module):
    def __init__(self, pixels: int) -> None:
        super().__init__()
        self.encode, self.decode = nn.Linear(pixels, _CODE), nn.Linear(_CODE, pixels)
        nn.init.normal_(self.encode.weight, std=1e-4)  # so that the weights' sizes are learnt, not drawn

    def forward(self, films: Tensor) -> Tensor:
        """Each film's error of reconstruction."""
        flat = films.flatten(1) - 0.5
        return (self.decode(self.encode(flat).tanh()) - flat).square().mean(1)


def select_pixels(film: np.ndarray, share: float, learn: Callable[[nn.Module], None]) -> Tensor:
    """Like `film`: 1 for the `share` of pixels with the largest squared weights, and 0 for the rest."""
    network = _Autoencoder(film.size)
    learn(network)
    weight = network.encode.weight.detach().square().sum(0).cpu()
    return (
        torch.zeros(film.size).index_fill(0, weight.topk(max(1, round(share * film.size))).indices, 1).view(film.shape)
    )
