"""Results that depend on one film alone, remembered by its content across targets, folds and approaches."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors.numpy import load, save

from cxrfusion.core.arrays import Ints

T = TypeVar("T")
SIZE_LIMIT = 50 * 1024**3  # bytes; beyond it the oldest results go
_SEAL = 32  # bytes

Arrays = dict[str, np.ndarray]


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


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _write(path: Path, arrays: Arrays) -> None:
    """An entry is a checksum and then safetensors, so one that is cut short or altered is seen, and none is code."""
    content = save({name: np.array(array, order="C") for name, array in arrays.items()})
    path.write_bytes(_seal(path, content) + content)


def _read(path: Path) -> bytes | None:
    """None unless the entry is there and whole."""
    try:
        entry = path.read_bytes()
    except FileNotFoundError:
        return None
    return entry[_SEAL:] if entry[:_SEAL] == _seal(path, entry[_SEAL:]) else None


def _cull(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another run may be culling too
        entries = [
            (each.stat(), each.path) for place in folder.glob("*/") for each in os.scandir(place) if each.is_file()
        ]
        excess = sum(about.st_size for about, _ in entries) - SIZE_LIMIT
        for about, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
            if excess <= 0:
                return
            Path(path).unlink()
            excess -= about.st_size


def remembered(
    folder: Path | None,
    recipe: str,
    contents: Sequence[str],
    compute: Callable[[Ints], Iterable[T]],
    pack: Callable[[Any], Arrays | None] = lambda result: {"result": result},
    unpack: Callable[..., Any] = lambda result: result,
) -> Iterator[T]:
    """Yield a result for each item, calling `compute` once, on the positions of those not seen before.

    `contents` has a digest of each item, and `recipe` stands for all else that the result depends on. `pack` turns a
    result into arrays, or into None if it is not to be kept, and `unpack` takes those arrays as keywords.
    """
    if folder is None or not contents:
        yield from compute(np.arange(len(contents)))
        return
    place = folder / hashlib.sha256(recipe.encode()).hexdigest()[:24]
    entries = [place / content for content in contents]
    known = np.array([_read(entry) is not None for entry in entries])
    fresh = iter(() if known.all() else compute(np.flatnonzero(~known)))
    for position, (entry, is_known) in enumerate(zip(entries, known, strict=True)):
        if content := is_known and _read(entry):
            yield unpack(**load(content))
            continue
        (result,) = compute(np.array([position])) if is_known else [next(fresh)]  # the cache may be deleted meanwhile
        if arrays := pack(result):
            place.mkdir(parents=True, exist_ok=True)
            _write(entry, arrays)
        yield result
    next(fresh, None)  # lets the producer finish and tidy up
    if not known.all():
        _cull(folder)
