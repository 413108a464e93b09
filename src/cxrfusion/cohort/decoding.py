"""A film's working copy: decoded, reduced, and in bytes. No file's content is decoded twice."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.faults import FilmError
from cxrfusion.cohort.pixels import read_film
from cxrfusion.core.arrays import Ints, Pixels
from cxrfusion.core.cache import code_version, remembered
from cxrfusion.core.workers import spread_shards

_WORTH_WORKERS = 10_000_000  # bytes of films
_CODE = ("cohort.decoding", "cohort.pixels"), ("pydicom", "pillow", "opencv-python-headless")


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


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def working_copies(sources: Sequence[Path], max_side: int, cache: Path | None) -> Iterator[Copy | Fault]:
    def compute(rows: Ints) -> Iterator[Copy | Fault]:
        due = [sources[row] for row in rows]
        alone = sum(path.stat().st_size for path in due) < _WORTH_WORKERS
        work = partial(_decode_shard, max_side=max_side)
        return spread_shards(work, len(due), lambda part: due[part], "Decoding films", alone)

    contents = [_content(path) if cache else "" for path in sources]
    # A failure is not remembered, since its cause may have been the machine.
    return remembered(
        cache, f"{max_side} {code_version(*_CODE)}", contents, compute, lambda each: isinstance(each, Copy)
    )
