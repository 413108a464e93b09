"""A trunk's features from several depths, pooled over the whole film and by zone."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cxrfusion.features.extractor import Trunk, Weights
from cxrfusion.features.trunks import TrunkNetwork

GRID = 4  # zones a side
ZONED_CHANNELS = 64  # at each depth; the rest are pooled over the whole film only


def _depths(layers: Sequence[Tensor]) -> Sequence[Tensor]:
    """The last three scales of a pyramid, or four layers from the middle on of a network with one scale."""
    if any(each.shape != layers[-1].shape for each in layers[-4:]):
        return layers[-3:]
    return layers[:: -max(len(layers) // 6, 1)][:4][::-1]


def _pooled(layer: Tensor) -> list[Tensor]:
    """`layer` is (films, channels, height, width), or (films, tokens, channels) with any class tokens first."""
    layer, parts = layer.float(), []
    if layer.ndim == 3:
        layer, side = functional.layer_norm(layer, layer.shape[-1:]), math.isqrt(layer.shape[1])
        parts += [layer[:, 0]] if layer.shape[1] > side**2 else []
        layer = layer[:, -(side**2) :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    zoned = torch.linspace(0, layer.shape[1] - 1, min(ZONED_CHANNELS, layer.shape[1])).long()
    mean = layer.mean((2, 3), keepdim=True)
    spread = (layer - mean).square().mean((2, 3)).sqrt()
    return [*parts, mean.flatten(1), spread, functional.adaptive_avg_pool2d(layer[:, zoned], GRID).flatten(1)]


class _TimmLayers(nn.Module):
    """timm's `features_only` drops a transformer's class token, and changes the names that seed untrained weights."""

    def __init__(self, trunk: Trunk, size: int, weights: Weights) -> None:
        super().__init__()
        self.trunk = TrunkNetwork(trunk, size, weights)

    def forward(self, films: Tensor) -> list[Tensor]:
        network: Any = self.trunk.network
        layers: list[Tensor] = []
        hooks = [
            network.get_submodule(each["module"]).register_forward_hook(lambda _, __, output: layers.append(output))
            for each in getattr(network, "feature_info", ())
        ]
        last = self.trunk.feature_map(films)
        for hook in hooks:
            hook.remove()
        layers = [each for each in layers if isinstance(each, Tensor)] or [last]
        channels_last = getattr(network, "output_fmt", None) == "NHWC"
        return [each.permute(0, 3, 1, 2) if channels_last else each for each in layers]


class ZoneNetwork(nn.Module):
    """Maps (films, 1, size, size) in [0, 1] to (films, features)."""

    def __init__(self, trunk: Trunk, size: int, weights: Weights) -> None:
        super().__init__()
        self.layers: nn.Module
        if trunk.is_timm:
            self.layers = _TimmLayers(trunk, size, weights)
        else:
            from cxrfusion.features.encoders import EncoderLayers

            self.layers = EncoderLayers(trunk, size, weights)

    def forward(self, films: Tensor) -> Tensor:
        features = torch.cat([part for layer in _depths(self.layers(films)) for part in _pooled(layer)], 1)
        # There are thousands for each film, so they are kept at half precision, which an untrained trunk can exceed.
        return features.asinh().half()

    def zones(self, films: Tensor) -> Tensor:
        """For each feature, the zone that it is from, row by row, or -1 if it is from the whole film."""
        places = []
        for *whole, zoned in map(_pooled, _depths(self.layers(films))):
            places += [torch.full([each.shape[1]], -1) for each in whole] + [torch.arange(zoned.shape[1]) % GRID**2]
        return torch.cat(places)
