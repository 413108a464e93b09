"""A film's working copy: decoded, reduced, looked at, and in bytes. No file's content is decoded twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.display import Arrangement
from cxrfusion.cohort.films.faults import FilmError
from cxrfusion.cohort.films.files import file_size, film_digest, is_zipped, list_films
from cxrfusion.cohort.films.look import judged, scores
from cxrfusion.cohort.films.pixels import decode
from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.pipeline.cache import Arrays, remembered
from cxrfusion.pipeline.stamps import code_stamp
from cxrfusion.pipeline.workers import spread_items

_WORTH_WORKERS = 10_000_000  # bytes of films


@dataclass(frozen=True)
class Copy:
    pixels: Pixels  # as the file shows it; what the look found is not yet put right
    shape: tuple[int, ...]  # of the original
    moved: Arrangement
    scores: Floats  # of the look


Failure = tuple[str, str]  # the reason, and its detail


def read_film(path: str | Path) -> Floats:
    """A film as a 2-D float32 array in [0, 1]. A frontal chest film is bone bright and upright."""
    path = Path(path)
    files = list_films(path) if is_zipped(path) else [path]
    if len(files) != 1:
        raise FilmError(path, f"an archive of {len(files)} files", f"name one, as in {files[0]}" if files else "")
    film = decode(files[0])[0]
    return judged(scores(film))[0].undone(film, 1)


def _copy(source: Path, max_side: int) -> Copy | Failure:
    try:
        film, moved = decode(source)
    except FilmError as error:
        return error.reason, error.detail
    shape, scale = film.shape, max_side / max(film.shape)
    if scale < 1:
        height, width = (max(1, round(side * scale)) for side in film.shape)
        film = np.asarray(cv2.resize(film, (width, height), interpolation=cv2.INTER_AREA))
    return Copy(np.rint(film * 255).astype(np.uint8), shape, moved, scores(film))


def _pack(result: Copy | Failure) -> Arrays | None:
    """A failure is not remembered, since its cause may have been the machine."""
    return {name: np.array(value) for name, value in vars(result).items()} if isinstance(result, Copy) else None


def _unpack(pixels: Pixels, shape: Ints, moved: Ints, scores: Floats) -> Copy:
    return Copy(pixels, tuple(shape.tolist()), Arrangement(*moved.tolist()), scores)


def working_copies(sources: Sequence[Path], max_side: int, cache: Path | None) -> Iterator[Copy | Failure]:
    def compute(rows: Ints) -> Iterator[Copy | Failure]:
        due = [sources[row] for row in rows]
        alone = len(due) < 1000 and sum(map(file_size, due)) < _WORTH_WORKERS
        return spread_items(partial(_copy, max_side=max_side), due, "Decoding films", alone)

    recipe = [max_side, code_stamp(__name__)]
    return remembered(cache, recipe, len(sources), lambda row: film_digest(sources[row]), compute, _pack, _unpack)
