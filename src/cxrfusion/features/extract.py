"""Computing an extractor's features for many films, each film once."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from cxrfusion.core.cache import code_version, remembered
from cxrfusion.core.runtime import progress, shards, spread
from cxrfusion.features.extractor import Extractor
from cxrfusion.prepare.films import Films

_NETWORK_CODE = (
    ("features.embed", "features.trunks", "features.zones", "features.encoders", "features.augment", "prepare.films"),
    ("torch", "timm"),
)
_DESCRIPTOR_CODE = (
    ("features.descriptors", "features.radiomics", "features.texture", "prepare.films"),
    ("scikit-image", "opencv-python-headless"),
)
_WORTH_WORKERS = 1000  # films


def _compute(extractor: Extractor, films: Films, weights: str | None) -> Iterable[np.ndarray]:
    # Imported here, so that a run that finds everything in the cache is spared them.
    if extractor.trunk:
        from cxrfusion.features.embed import embed

        return progress(embed(extractor, films, weights), extractor.key, len(films), after=5)
    from cxrfusion.features.descriptors import describe

    work = partial(describe, name=extractor.output, size=extractor.size, equalise=extractor.equalise)
    parts = [films.take(np.array(shard)) for shard in shards(len(films))]
    return chain.from_iterable(spread(work, parts, extractor.key, alone=len(films) < _WORTH_WORKERS))


def extract(extractor: Extractor, films: Films, weights: str | None, cache: Path | None = None) -> np.ndarray:
    """(films, features). `weights` is the user's folder of weights, if she has one."""
    recipe = extractor.model_dump_json() + code_version(*(_NETWORK_CODE if extractor.trunk else _DESCRIPTOR_CODE))
    films = films if extractor.enhanced else films.plain()
    stacks = [films, films.lungs()] if extractor.output == "radiomics" else [films]
    digests = ["".join(parts) for parts in zip(*(each.digests() for each in stacks), strict=True)]
    return np.stack(
        list(remembered(cache, recipe, digests, lambda rows: _compute(extractor, films.take(rows), weights)))
    )
