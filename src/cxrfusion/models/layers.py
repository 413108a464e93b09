"""Pieces that several approaches' networks are built from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cxrfusion.features.augment import augment
from cxrfusion.features.block import LastBlock
from cxrfusion.models.standardiser import REACH, Standardiser
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.parameters import Augmentation


class Standardise(nn.Module):
    """Centres and scales features as those of the real training cases."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))

    def fit(self, features: Floats) -> None:
        if features.size:
            fitted = Standardiser.fit(features.reshape(-1, features.shape[-1]))
            self.mean[:], self.scale[:] = torch.from_numpy(fitted.mean), torch.from_numpy(fitted.scale)

    def forward(self, features: Tensor) -> Tensor:
        return ((features - self.mean) / self.scale).clamp(-REACH, REACH)


class Augment(nn.Module):
    """Alters films at random while training, and passes them unchanged otherwise."""

    def __init__(self, settings: Augmentation) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, films: Tensor) -> Tensor:
        return augment(films, self.settings) if self.training else films


class FilmEncoder(nn.Module):
    """Gives (cases, width) from frozen features, from pixels through a trunk, or through a trunk's last block.

    Stored features may come as (cases, views, width): training then takes a view at random, and prediction the first.
    """

    def __init__(self, width: int, trunk: nn.Module | None = None, augmentation: Augmentation | None = None) -> None:
        super().__init__()
        self.block = trunk if isinstance(trunk, LastBlock) else None
        self.skips_block = False  # while it is given the block's output
        trunk, width = (None, self.block.width) if self.block else (trunk, width)
        self.augment = Augment(augmentation) if trunk and augmentation else nn.Identity()
        self.layers = trunk or Standardise(width)
        with torch.no_grad():
            self.width: int = trunk.eval()(torch.zeros(1, 1, width, width)).shape[1] if trunk else width

    def forward(self, films: Tensor) -> Tensor:
        if films.ndim == 3:
            films = films[
                torch.arange(len(films)), torch.randint(films.shape[1], (len(films),)) if self.training else 0
            ]
        return self.layers(self.block(films) if self.block and not self.skips_block else self.augment(films))


def perceptron(inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0, every: int = 1) -> nn.Sequential:
    """ReLU layers, with dropout after each `every`, and Glorot's initialisation as in Keras and scikit-learn."""
    layers: list[nn.Module] = []
    for number, (before, width) in enumerate(zip([inputs, *hidden], [*hidden, outputs], strict=True), 1):
        linear = nn.Linear(before, width)
        nn.init.xavier_uniform_(linear.weight)
        nn.init.zeros_(linear.bias)
        after = [nn.ReLU(), nn.Dropout(dropout if number % every == 0 else 0)] if number <= len(hidden) else []
        layers += [linear, *after]
    return nn.Sequential(*layers)
