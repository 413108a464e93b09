"""Random shifts, flips, rotations, zooms, shears and brightness, for a whole batch at once."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cxrfusion.pipeline.parameters import Augmentation

DRAWS = 8  # random numbers for each film


def augment(films: Tensor, settings: Augmentation, draws: Tensor | None = None) -> Tensor:
    """`films` is (films, 1, size, size) in [0, 1]; `draws`, if given, is (films, DRAWS) in [0, 1)."""
    draws = torch.rand(len(films), DRAWS) if draws is None else draws
    turn, across, down, zoom, shear, light, mirror, upend = (2 * draws.to(films.device) - 1).T
    angle, scale = turn * math.radians(settings.rotation), 1 + zoom * settings.zoom
    x = scale * torch.where((mirror < 0) & settings.horizontal_flip, -1, 1)
    y = scale * torch.where((upend < 0) & settings.vertical_flip, -1, 1)
    slant = angle + shear * math.radians(settings.shear)
    rows = [x * angle.cos(), -y * slant.sin(), 2 * settings.shift * across]
    rows += [x * angle.sin(), y * slant.cos(), 2 * settings.shift * down]
    with torch.autocast(films.device.type, enabled=False):  # bfloat16 cannot address single pixels
        grid = functional.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), list(films.shape), align_corners=False)
        moved = functional.grid_sample(films, grid, padding_mode="border", align_corners=False)
    return (moved * (1 + light * settings.brightness).view(-1, 1, 1, 1)).clamp(0, 1)
