"""Results that depend on one film alone, remembered by its content across targets, folds and approaches."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import diskcache
import numpy as np

from cxrfusion.core.arrays import Ints

SIZE_LIMIT = 20 * 1024**3  # bytes; beyond it the oldest results go


@functools.cache
def code_version(modules: tuple[str, ...], packages: tuple[str, ...]) -> str:
    """Changes whenever one of these modules' code or these packages' versions does."""
    digest = hashlib.sha256(" ".join(map(importlib.metadata.version, packages)).encode())
    for name in modules:
        spec = importlib.util.find_spec(f"cxrfusion.{name}")
        assert spec and spec.origin
        digest.update(ast.dump(ast.parse(Path(spec.origin).read_bytes())).encode())
    return digest.hexdigest()


def remembered(
    folder: Path | None, recipe: str, contents: Sequence[str], compute: Callable[[Ints], Iterable[np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield an array for each item, calling `compute` once, on the positions of those not seen before.

    `contents` has a digest of each item, and `recipe` stands for all else that the result depends on.
    """
    if folder is None:
        yield from compute(np.arange(len(contents)))
        return
    prefix = hashlib.sha256(recipe.encode()).hexdigest()[:24]
    keys = [prefix + content for content in contents]
    with diskcache.Cache(folder, size_limit=SIZE_LIMIT, cull_limit=0) as store:
        store.cull()
        known = np.array([key in store for key in keys], bool)
        fresh = iter(() if known.all() else compute(np.flatnonzero(~known)))
        for key, is_known in zip(keys, known, strict=True):
            if is_known:
                yield np.load(io.BytesIO(store[key]))
            else:
                result, buffer = next(fresh), io.BytesIO()
                np.save(buffer, result)
                store[key] = buffer.getvalue()
                yield result
        next(fresh, None)  # lets the producer finish and tidy up
