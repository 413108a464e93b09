"""The main paper's networks, for any tree: one head for each decision, on film features joined with the table."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.trunks import Tap
from cxrfusion.models.layers import FilmEncoder

_STEM, _BLOCK = 32, 64  # channels
_GRID = 4  # a small network's feature map is pooled to this many cells a side


def _convolution(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)]


class _Residual(nn.Module):
    def __init__(self, inputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*_convolution(inputs, _BLOCK, stride), nn.ReLU(), *_convolution(_BLOCK, _BLOCK))
        self.skip = nn.Conv2d(inputs, _BLOCK, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.body(maps) + self.skip(maps)).relu()


def _small_block(kind: str, inputs: int) -> nn.Module:
    pool = nn.MaxPool2d(2, ceil_mode=True)
    if kind == "resnet_like":
        return nn.Sequential(*_convolution(1, _STEM), pool, nn.ReLU()) if inputs == 1 else _Residual(inputs, 2)
    if inputs == 1:
        return nn.Sequential(nn.Conv2d(1, _STEM, 3, padding=1), pool, nn.ReLU())
    return nn.Sequential(
        pool,
        nn.Conv2d(inputs, _BLOCK, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(_BLOCK, _BLOCK, 3, padding=1),
        nn.ReLU(),
    )


class Branching(nn.Module):
    """`vgg_like` and `resnet_like`: each decision has its own block, fed by the block of the decision above."""

    def __init__(self, kind: str, tree: LabelTree) -> None:
        super().__init__()
        self.parents = [decision.parent for decision in tree.decisions]
        channels = [_STEM if parent is None else _BLOCK for parent in self.parents]
        self.blocks = nn.ModuleList(
            _small_block(kind, 1 if parent is None else channels[parent]) for parent in self.parents
        )
        self.tap = Tap()
        self.widths = [count * _GRID**2 for count in channels]
        self.to(memory_format=torch.channels_last)

    def forward(self, films: Tensor, decisions: int) -> list[Tensor]:
        maps: list[Tensor] = []
        for block, parent in list(zip(self.blocks, self.parents, strict=True))[:decisions]:
            maps.append(self.tap(block(4 * films - 2 if parent is None else maps[parent])))
        return [nn.functional.adaptive_avg_pool2d(each, _GRID).flatten(1) for each in maps]


class Shared(nn.Module):
    """A backbone: every decision sees the same features."""

    def __init__(self, encoder: FilmEncoder, tree: LabelTree) -> None:
        super().__init__()
        self.encoder = encoder
        self.widths = [encoder.width] * len(tree.decisions)

    def forward(self, films: Tensor, decisions: int) -> list[Tensor]:
        return [self.encoder(films)] * decisions


def _head(widths: list[int], branches: int) -> nn.Module:
    hidden = (layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(widths[-1], branches))


class HierarchicalNetwork(nn.Module):
    def __init__(
        self, body: Branching | Shared, tree: LabelTree, table_width: int, hidden: list[int], dropout: float
    ) -> None:
        super().__init__()
        self.body = body
        self.dropout = nn.Dropout(dropout)
        self.heads = nn.ModuleList(
            _head([width + table_width, *hidden], len(decision.branches))
            for width, decision in zip(body.widths, tree.decisions, strict=True)
        )
        self.active = list(range(len(self.heads)))  # the decisions to compute; training narrows this

    def forward(self, films: Tensor, table: Tensor) -> Tensor:
        """The active decisions' logits, side by side."""
        seen = self.body(films, max(self.active) + 1)
        return torch.cat([self.heads[i](torch.cat([self.dropout(seen[i]), table], 1)) for i in self.active], 1)
