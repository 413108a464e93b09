"""Computing an extractor's features for many films, each film once."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cxrfusion.core.arrays import Ints
from cxrfusion.core.cache import code_version, remembered
from cxrfusion.core.runtime import has_gpu
from cxrfusion.core.workers import spread_shards
from cxrfusion.features.extractor import CPU_BATCH, Extractor
from cxrfusion.prepare.films import Films

_NETWORK_CODE = (
    "features.embed",
    "features.trunks",
    "features.zones",
    "features.encoders",
    "features.augment",
    "prepare.films",
)
_DESCRIPTOR_CODE = (
    ("features.descriptors", "features.radiomics", "features.texture", "prepare.films"),
    ("scikit-image", "opencv-python-headless"),
)
_WORTH_WORKERS = 1000  # films


def _compute_shard(films: Films, extractor: Extractor, weights: str | None) -> list[np.ndarray]:
    # Imported here, so that a run that finds everything in the cache is spared them.
    if extractor.trunk:
        from cxrfusion.features.embed import embed

        return list(embed(extractor, films, weights))
    from cxrfusion.features.descriptors import describe

    return describe(films, extractor.output, extractor.size, extractor.equalise)


def _recipe(extractor: Extractor) -> str:
    """All but the film that its features depend on. Features from two recipes differ enough to tell batches apart."""
    if not extractor.trunk:
        return extractor.model_dump_json() + code_version(*_DESCRIPTOR_CODE)
    packages = ("torch", "timm" if extractor.trunk.is_timm else "transformers", "opencv-python-headless")
    return f"{extractor.model_dump_json()} {has_gpu()} {code_version(_NETWORK_CODE, packages)}"


def stream(extractor: Extractor, films: Films, weights: str | None, cache: Path | None) -> Iterator[np.ndarray]:
    """Yield each film's features. `weights` is the user's folder of weights, if she has one."""
    films, network = films if extractor.enhanced else films.plain(), extractor.trunk is not None
    stacks = [films, films.lungs()] if extractor.output == "radiomics" else [films]
    digests = ["".join(parts) for parts in zip(*(each.digests() for each in stacks), strict=True)]

    def compute(rows: Ints) -> Iterator[np.ndarray]:
        work = partial(_compute_shard, extractor=extractor, weights=weights)
        alone = network or len(rows) < _WORTH_WORKERS  # a network keeps every core busy by itself
        return spread_shards(work, len(rows), films.take(rows).take, extractor.key, alone, network, CPU_BATCH)

    return remembered(cache, _recipe(extractor), digests, compute)


def extract(extractor: Extractor, films: Films, weights: str | None) -> np.ndarray:
    """(films, features), in memory and without the cache."""
    return np.stack(list(stream(extractor, films, weights, None)))
