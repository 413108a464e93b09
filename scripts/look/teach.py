"""Teach the network that looks at each film, and write its weights into the package: python scripts/look/teach.py"""

import numpy as np
import torch
from pictures import FRONTAL, pictures
from torch import nn
from training import block, lessons, save, teach

from cxrfusion.cohort.films.look import POSES, STRIDES, WEIGHTS, glimpse

BODIES, EPOCHS, BATCH = 3600, 11, 128
WIDTHS = (1, 16, 32, 32, 48, 48, 64, 64)


def _lessons(seed: int) -> list[tuple[np.ndarray, int]]:
    return [(glimpse(picture), kind) for picture, kind in pictures(seed)]


def _posed(films: torch.Tensor, kinds: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each film in a random pose, with the answer: that pose for a frontal film, and otherwise its kind."""
    films = torch.where(torch.rand(len(films), 1, 1, 1) < 0.5, films, films.flip(-1))
    poses = torch.randint(len(POSES), (len(films),))
    for index, pose in enumerate(POSES):
        films[poses == index] = films[poses == index].rot90(pose.turns, (-2, -1)) * (-1 if pose.negative else 1)
    # A frame or padding that was added after a film became a negative keeps its own grey.
    framed = nn.functional.pad(films[..., 6:-6], (6, 6), value=-1.8)
    films = torch.where(torch.rand(len(films), 1, 1, 1) < 0.04, framed, films)
    return films, torch.where(kinds == FRONTAL, poses, kinds + len(POSES) - 1)


def main() -> None:
    torch.manual_seed(0)
    films, kinds = lessons(_lessons, BODIES)
    blocks, head = list(map(block, WIDTHS, WIDTHS[1:], STRIDES)), nn.Linear(WIDTHS[-1] * 16, len(POSES) + 2)
    network = nn.Sequential(*blocks, nn.Flatten(), nn.Dropout(0.3), head)

    def loss_of(batch: torch.Tensor) -> torch.Tensor:
        shown, answers = _posed(films[batch, None], kinds[batch])
        return nn.functional.cross_entropy(network(shown), answers, label_smoothing=0.005)

    teach(network, loss_of, len(films), EPOCHS, BATCH)
    save(blocks, head, WEIGHTS)


if __name__ == "__main__":
    main()
