"""Results that depend on one film alone, remembered by its content across targets, folds and approaches."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import diskcache
import numpy as np

from cxrfusion.core.arrays import Ints

T = TypeVar("T")
SIZE_LIMIT = 50 * 1024**3  # bytes; beyond it the oldest results go


@functools.cache
def code_version(modules: tuple[str, ...], packages: tuple[str, ...]) -> str:
    """Changes whenever one of these modules' code or these packages' versions does."""
    total = hashlib.sha256(" ".join(map(importlib.metadata.version, packages)).encode())
    for name in modules:
        spec = importlib.util.find_spec(f"cxrfusion.{name}")
        assert spec and spec.origin
        total.update(ast.dump(ast.parse(Path(spec.origin).read_bytes())).encode())
    return total.hexdigest()


def digest(*arrays: np.ndarray | None) -> str:
    """Stands for these arrays' shapes and contents."""
    total = hashlib.sha256()
    for array in arrays:
        total.update(b"none" if array is None else str(array.shape).encode() + array.tobytes())
    return total.hexdigest()[:32]


def remembered(
    folder: Path | None,
    recipe: str,
    contents: Sequence[str],
    compute: Callable[[Ints], Iterable[T]],
    keep: Callable[[T], bool] = lambda _: True,
) -> Iterator[T]:
    """Yield a result for each item, calling `compute` once, on the positions of those not seen before.

    `contents` has a digest of each item, and `recipe` stands for all else that the result depends on.
    """
    if folder is None or not contents:
        yield from compute(np.arange(len(contents)))
        return
    prefix = hashlib.sha256(recipe.encode()).hexdigest()[:24]
    keys = [prefix + content for content in contents]
    with diskcache.Cache(folder, size_limit=SIZE_LIMIT, cull_limit=0) as store:
        store.cull()
        known = np.array([key in store for key in keys], bool)
        fresh = iter(() if known.all() else compute(np.flatnonzero(~known)))
        for position, (key, is_known) in enumerate(zip(keys, known, strict=True)):
            result = store.get(key) if is_known else next(fresh)
            if result is None:  # its file went missing, as when the cache is half deleted
                (result,) = compute(np.array([position]))
                is_known = False
            if not is_known and keep(result):
                store[key] = result
            yield result
        next(fresh, None)  # lets the producer finish and tidy up
