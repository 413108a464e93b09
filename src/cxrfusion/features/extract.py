"""Computing an extractor's features for many films, each film once."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cxrfusion.core.arrays import Floats, Ints
from cxrfusion.core.cache import code_version, remembered
from cxrfusion.core.runtime import progress
from cxrfusion.features.extractor import Extractor
from cxrfusion.prepare.films import Films

_NETWORK_CODE = tuple(
    f"cxrfusion.{name}" for name in ("features.embed", "features.trunks", "features.augment", "prepare.films")
)


def extract(extractor: Extractor, films: Films, weights: str | None, cache: Path | None = None) -> Floats:
    """(films, features). `weights` is the user's folder of weights, if she has one."""

    def compute(rows: Ints) -> Iterable[Floats]:
        from cxrfusion.features.embed import embed  # torch is not imported while the cache has it all

        return progress(embed(extractor, films.take(rows), weights), extractor.key, len(rows), after=5)

    recipe = extractor.model_dump_json() + code_version(_NETWORK_CODE, ("torch", "timm"))
    digests = [hashlib.sha256(films[index]).hexdigest() for index in range(len(films))]
    return np.stack(list(remembered(cache, recipe, digests, compute)))
