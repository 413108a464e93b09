"""A film's working copy: decoded, reduced, and in bytes. No file's content is decoded twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.faults import FilmError
from cxrfusion.cohort.films.pixels import read_film
from cxrfusion.pipeline.arrays import Ints, Pixels
from cxrfusion.pipeline.cache import Arrays, remembered
from cxrfusion.pipeline.stamps import code_stamp
from cxrfusion.pipeline.storage import file_digest
from cxrfusion.pipeline.workers import spread_items

_WORTH_WORKERS = 10_000_000  # bytes of films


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


def _pack(result: Copy | Fault) -> Arrays | None:
    """A failure is not remembered, since its cause may have been the machine."""
    return {"pixels": result.pixels, "shape": np.array(result.shape)} if isinstance(result, Copy) else None


def _unpack(pixels: Pixels, shape: Ints) -> Copy:
    return Copy(pixels, tuple(shape.tolist()))


def working_copies(sources: Sequence[Path], max_side: int, cache: Path | None) -> Iterator[Copy | Fault]:
    def compute(rows: Ints) -> Iterator[Copy | Fault]:
        due = [sources[row] for row in rows]
        alone = sum(path.stat().st_size for path in due) < _WORTH_WORKERS
        return spread_items(partial(_decode, max_side=max_side), due, "Decoding films", alone)

    recipe = [max_side, code_stamp(__name__)]
    return remembered(cache, recipe, len(sources), lambda row: file_digest(sources[row]), compute, _pack, _unpack)
