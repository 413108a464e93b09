"""Passing films through a frozen trunk."""

import functools
import zlib
from collections.abc import Iterator

import numpy as np
import torch

from cxrfusion.features.augment import DRAWS, augment
from cxrfusion.features.block import Front
from cxrfusion.features.extractor import CPU_BATCH, FRONT, GPU_BATCH, ZONES, Extractor, Trunk, Weights
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.features.zones import ZoneNetwork
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.runtime import device, has_bfloat16, mixed_precision
from cxrfusion.prepare.films import Films


@functools.lru_cache(maxsize=2)
def frozen(trunk: Trunk, size: int, weights: Weights, output: str) -> torch.nn.Module:
    kind = {ZONES: ZoneNetwork, FRONT: Front}.get(output, functools.partial(TrunkNetwork, output=output))
    network = kind(trunk, size, weights)
    network.requires_grad_(False).eval().to(device())
    if has_bfloat16() if trunk.bfloat16 is None else trunk.bfloat16:  # once, rather than for every batch
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
                layer.bfloat16()
    return network


@functools.cache
def zones_of(extractor: Extractor, weights: Weights) -> Ints:
    """As `ZoneNetwork.zones`."""
    assert extractor.trunk
    network = frozen(extractor.trunk, extractor.size, weights, ZONES)
    assert isinstance(network, ZoneNetwork)
    with torch.no_grad(), mixed_precision(extractor.trunk.bfloat16):
        return network.zones(torch.zeros(1, 1, extractor.size, extractor.size, device=device())).numpy()


def embed(extractor: Extractor, films: Films, weights: Weights, network: torch.nn.Module | None) -> Iterator[Floats]:
    """Yield a vector for each film. `network` is the extractor's `frozen`, if the caller keeps one."""
    assert extractor.trunk
    network = network or frozen(extractor.trunk, extractor.size, weights, extractor.output)
    size = GPU_BATCH if device().type == "cuda" else CPU_BATCH
    for start in range(0, len(films), size):
        rows = np.arange(start, min(start + size, len(films)))
        # Every batch is filled to one size, since the rounding of a film's result depends on it.
        pixels = films.take(np.resize(rows, size)).at(extractor.size, extractor.equalise)
        batch = torch.from_numpy(pixels).to(device())[:, None] / 255
        if extractor.augmentation:
            draws = [np.random.default_rng([zlib.crc32(film), extractor.view]).random(DRAWS) for film in pixels]
            batch = augment(batch, extractor.augmentation, torch.tensor(np.array(draws), dtype=torch.float32))
        with torch.no_grad(), mixed_precision(extractor.trunk.bfloat16):
            vectors = network(batch)
        yield from vectors[: len(rows)].cpu().numpy()
