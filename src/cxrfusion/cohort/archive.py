"""A cohort's folder of films: listed once, and each wanted film decoded once."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.duplicates import fingerprint
from cxrfusion.cohort.headers import Header, read_header
from cxrfusion.cohort.matching import NameIndex
from cxrfusion.cohort.pixels import FilmError, read_film
from cxrfusion.core.arrays import Floats, Pixels
from cxrfusion.core.errors import InputError
from cxrfusion.core.runtime import progress, spread


def list_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    return sorted(Path(parent, name) for parent, _, names in walk for name in names)


@dataclass(frozen=True)
class Decoded:
    digest: str  # equal for films with equal pixels
    fingerprint: Floats
    path: Path  # the working copy


def _decode(job: tuple[Path, Path], max_side: int) -> Decoded | tuple[str, str]:
    source, copy = job
    try:
        film = read_film(source)
    except FilmError as error:
        return error.reason, error.detail
    scale = max_side / max(film.shape)
    if scale < 1:
        height, width = (max(1, round(side * scale)) for side in film.shape)
        film = cv2.resize(film, (width, height), interpolation=cv2.INTER_AREA)
    pixels = np.rint(film * 255).astype(np.uint8)
    np.save(copy, pixels)
    return Decoded(hashlib.sha256(pixels.tobytes()).hexdigest(), fingerprint(pixels), copy)


class Archive:
    """Working copies go to `scratch`, so that the films are never all in memory."""

    def __init__(self, folder: Path, keywords: tuple[str, ...], scratch: Path, max_side: int) -> None:
        self._folder, self._scratch, self._max_side = folder, scratch, max_side
        headers = (read_header(path, folder, keywords) for path in progress(list_files(folder), "Reading headers"))
        self.headers: dict[str, Header] = {header.name: header for header in headers}
        self.decoded: dict[str, Decoded] = {}
        if not self.headers:
            raise InputError(f"{folder} has no files. Correct 'images' in the cohort's description.")

    def decode(self, names: Iterable[str]) -> bool:
        """Decode those of these films that are still due, and say whether all of them could be."""
        due = [name for name in dict.fromkeys(names) if name not in self.decoded and not self.headers[name].fault]
        jobs = [
            (self._folder / name, self._scratch / f"{hashlib.sha256(os.fsencode(name)).hexdigest()}.npy")
            for name in due
        ]
        results = spread(partial(_decode, max_side=self._max_side), jobs, "Decoding films")
        for name, result in zip(due, results, strict=True):
            if isinstance(result, Decoded):
                self.decoded[name] = result
            else:
                self.headers[name] = replace(self.headers[name], fault=result[0], detail=result[1])
        return all(name in self.decoded for name in due)

    def pixels(self, name: str) -> Pixels:
        return np.load(self.decoded[name].path)


def read_masks(folder: Path, films: Iterable[str], archive: Archive) -> Iterator[tuple[str, Pixels]]:
    """(case number, mask at the working copy's size) for each film that has a lung mask under its stem."""
    index = NameIndex(path.relative_to(folder).as_posix() for path in list_files(folder))
    for case, film in enumerate(films):
        found = index.find(Path(film).with_suffix("").as_posix()) or index.find(Path(film).stem)
        if len(found) > 1:
            raise InputError(f"{folder} has several masks for {film}: {', '.join(found)}. Keep one.")
        if found:
            mask = cv2.resize(read_film(folder / found[0]), archive.pixels(film).shape[::-1])
            yield str(case), (mask > 0.5).astype(np.uint8)
