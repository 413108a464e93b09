"""Results that depend on one film alone, remembered by its content across targets, folds and approaches."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors.numpy import load, save

from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.stamps import digest_of

T = TypeVar("T")
SIZE_LIMIT = 50 * 1024**3  # bytes; beyond it the oldest results go
_SEAL = 32  # bytes

Arrays = dict[str, np.ndarray]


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
    recipe: object,
    count: int,
    content: Callable[[int], str],
    compute: Callable[[Ints], Iterable[T]],
    pack: Callable[[Any], Arrays | None] = lambda result: {"result": result},
    unpack: Callable[..., Any] = lambda result: result,
) -> Iterator[T]:
    """Yield a result for each item, calling `compute` once, on the positions of those not seen before.

    `content` gives an item's digest, and `recipe` has the settings and the stamp of the code. `pack` turns a
    result into arrays, or into None if it is not to be kept, and `unpack` takes those arrays as keywords.
    """
    if folder is None or not count:
        yield from compute(np.arange(count))
        return
    place = folder / digest_of(recipe)[:24]
    entries = [place / content(position) for position in range(count)]
    known = np.array([entry.is_file() for entry in entries])
    fresh = iter(() if known.all() else compute(np.flatnonzero(~known)))
    for position, (entry, is_known) in enumerate(zip(entries, known, strict=True)):
        if stored := is_known and _read(entry):
            yield unpack(**load(stored))
            continue
        (result,) = compute(np.array([position])) if is_known else [next(fresh)]  # damaged, or deleted meanwhile
        if arrays := pack(result):
            place.mkdir(parents=True, exist_ok=True)
            _write(entry, arrays)
        yield result
    next(fresh, None)  # lets the producer finish and tidy up
    if not known.all():
        _cull(folder)
