"""A film's working copy: decoded, reduced, and in bytes. No file's content is decoded twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.faults import FilmError
from cxrfusion.cohort.pixels import read_film
from cxrfusion.core.arrays import Ints, Pixels
from cxrfusion.core.cache import Arrays, code_version, remembered
from cxrfusion.core.storage import file_digest
from cxrfusion.core.workers import spread_shards

_WORTH_WORKERS = 10_000_000  # bytes of films
_CODE = (
    ("cohort.decoding", "cohort.pixels"),
    ("pydicom", "python-gdcm", "pylibjpeg-openjpeg", "pillow", "opencv-python-headless"),
)


@dataclass(frozen=True)
class Copy:
    pixels: Pixels
    shape: tuple[int, ...]  # of the original


Fault = tuple[str, str]  # the reason, and its detail


def _decode(source: Path, max_side: int) -> Copy | Fault:
    try:
        film = read_film(source)
    except FilmError as error:
        return error.reason, error.detail
    shape, scale = film.shape, max_side / max(film.shape)
    if scale < 1:
        height, width = (max(1, round(side * scale)) for side in film.shape)
        film = np.asarray(cv2.resize(film, (width, height), interpolation=cv2.INTER_AREA))
    return Copy(np.rint(film * 255).astype(np.uint8), shape)


def _decode_shard(sources: list[Path], max_side: int) -> list[Copy | Fault]:
    return [_decode(source, max_side) for source in sources]


def _pack(result: Copy | Fault) -> Arrays | None:
    """A failure is not remembered, since its cause may have been the machine."""
    return {"pixels": result.pixels, "shape": np.array(result.shape)} if isinstance(result, Copy) else None


def _unpack(pixels: Pixels, shape: Ints) -> Copy:
    return Copy(pixels, tuple(shape.tolist()))


def working_copies(sources: Sequence[Path], max_side: int, cache: Path | None) -> Iterator[Copy | Fault]:
    def compute(rows: Ints) -> Iterator[Copy | Fault]:
        due = [sources[row] for row in rows]
        alone = sum(path.stat().st_size for path in due) < _WORTH_WORKERS
        work = partial(_decode_shard, max_side=max_side)
        return spread_shards(work, len(due), lambda part: due[part], "Decoding films", alone)

    contents = [file_digest(path) if cache else "" for path in sources]
    return remembered(cache, f"{max_side} {code_version(*_CODE)}", contents, compute, _pack, _unpack)
