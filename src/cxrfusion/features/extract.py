"""Computing an extractor's features for many films, each film once."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cxrfusion.features.extractor import CPU_BATCH, Extractor, Weights
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.cache import digest, remembered
from cxrfusion.pipeline.runtime import has_gpu
from cxrfusion.pipeline.stamps import code_stamp
from cxrfusion.pipeline.workers import spread_shards
from cxrfusion.prepare.films import Films

_WORTH_WORKERS = 1000  # films


def _compute_shard(films: Films, extractor: Extractor, weights: Weights, network: Any) -> list[np.ndarray]:
    # Imported here, so that a run that finds everything in the cache is spared them.
    if extractor.trunk:
        from cxrfusion.features.embed import embed

        return list(embed(extractor, films, weights, network))
    from cxrfusion.features.descriptors import describe

    return describe(films, extractor.output, extractor.size, extractor.equalise)


def _recipe(extractor: Extractor) -> object:
    """All but the film that its features depend on. Features from two recipes differ enough to tell batches apart."""
    return [extractor.model_dump(), bool(extractor.trunk) and has_gpu(), code_stamp(__name__)]


def stream(
    extractor: Extractor, films: Films, weights: Weights, cache: Path | None, network: Any = None
) -> Iterator[np.ndarray]:
    """Yield each film's features."""
    films, is_trunk = films if extractor.enhanced else films.plain(), extractor.trunk is not None
    stacks = [films, films.lungs()] if extractor.output == "radiomics" else [films]

    def content(row: int) -> str:
        return digest(*(stack[row] for stack in stacks))

    def compute(rows: Ints) -> Iterator[np.ndarray]:
        work = partial(_compute_shard, extractor=extractor, weights=weights, network=network)
        alone = is_trunk or len(rows) < _WORTH_WORKERS  # a network keeps every core busy by itself
        return spread_shards(work, len(rows), films.take(rows).take, extractor.key, alone, is_trunk, CPU_BATCH)

    return remembered(cache, _recipe(extractor), len(films), content, compute)


def extract(extractor: Extractor, films: Films, weights: Weights, cache: Path | None = None) -> np.ndarray:
    """(films, features), in memory."""
    return np.stack(list(stream(extractor, films, weights, cache)))
