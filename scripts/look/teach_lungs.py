"""Teach the network that contours the lungs, and write its weights: python scripts/look/teach_lungs.py"""

import cv2
import numpy as np
import torch
from pictures import chests
from torch import nn
from training import block, lessons, save, teach

from cxrfusion.cohort.films.look import glimpse
from cxrfusion.prepare.contours import DOWN, UP, WEIGHTS

BODIES, EPOCHS, BATCH = 1000, 5, 32
WIDTHS = (1, 16, 24, 32, 32, 48, 48, 64, 64)


class Contourer(nn.Module):
    """A small U-Net. Its maps are added on the way up, and its logits have half the picture's side."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(block, WIDTHS, WIDTHS[1:], DOWN))
        widths = [WIDTHS[-1], *(WIDTHS[index + 1] for index in UP)]
        self.up = nn.ModuleList(map(block, widths, widths[1:]))
        self.fine, self.last = block(widths[-1], 16), nn.Conv2d(16, 1, 3, padding=1)

    def forward(self, films: torch.Tensor) -> torch.Tensor:
        maps = [films := layer(films) for layer in self.down]
        for layer, index in zip(self.up, UP, strict=True):
            films = nn.functional.interpolate(layer(films), scale_factor=2) + maps[index]
        return self.last(self.fine(films))


def _lessons(seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(glimpse(film), cv2.resize(lungs, (32, 32), interpolation=cv2.INTER_AREA)) for film, lungs in chests(seed)]


def main() -> None:
    torch.manual_seed(0)
    (films, lungs), network = lessons(_lessons, BODIES), Contourer()

    def loss_of(batch: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(network(films[batch, None]), lungs[batch, None])

    teach(network, loss_of, len(films), EPOCHS, BATCH)
    save([*network.down, *network.up, network.fine], network.last, WEIGHTS)


if __name__ == "__main__":
    main()
