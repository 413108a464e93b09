"""A cohort's folder of films: listed once, and each wanted film decoded once."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.duplicates import fingerprint
from cxrfusion.cohort.faults import FilmError
from cxrfusion.cohort.headers import Header, read_header
from cxrfusion.cohort.matching import NameIndex
from cxrfusion.cohort.pixels import read_film
from cxrfusion.core.arrays import Floats, Pixels
from cxrfusion.core.errors import InputError
from cxrfusion.core.runtime import progress, spread
from cxrfusion.core.storage import write_arrays

_WORTH_WORKERS = 10_000_000  # bytes of films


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
    shape: tuple[int, ...]  # of the original


def _decode(job: tuple[Path, Path], max_side: int) -> Decoded | tuple[str, str]:
    source, copy = job
    try:
        film = read_film(source)
    except FilmError as error:
        return error.reason, error.detail
    shape, scale = film.shape, max_side / max(film.shape)
    if scale < 1:
        height, width = (max(1, round(side * scale)) for side in film.shape)
        film = np.asarray(cv2.resize(film, (width, height), interpolation=cv2.INTER_AREA))
    pixels = np.rint(film * 255).astype(np.uint8)
    np.save(copy, pixels)
    return Decoded(hashlib.sha256(pixels.tobytes()).hexdigest(), fingerprint(pixels), copy, shape)


class Archive:
    """Working copies go to `scratch`, so that the films are never all in memory."""

    def __init__(self, folder: Path, keywords: tuple[str, ...], scratch: Path, max_side: int) -> None:
        self._folder, self._scratch, self._max_side = folder.absolute(), scratch.absolute(), max_side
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
        results = spread(
            partial(_decode, max_side=self._max_side),
            jobs,
            "Decoding films",
            alone=sum(path.stat().st_size for path, _ in jobs) < _WORTH_WORKERS,
        )
        for name, result in zip(due, results, strict=True):
            if isinstance(result, Decoded):
                self.decoded[name] = result
            else:
                self.headers[name] = replace(self.headers[name], fault=result[0], detail=result[1])
        return all(name in self.decoded for name in due)

    def pixels(self, name: str) -> Pixels:
        return np.load(self.decoded[name].path)

    def save(self, names: list[str], masks: dict[str, Path], films_file: Path, masks_file: Path) -> None:
        """Write these films' working copies, and their masks at the same size, each under its position."""

        def mask(name: str) -> Pixels:
            return (cv2.resize(read_film(masks[name]), self.pixels(name).shape[::-1]) > 0.5).astype(np.uint8)

        write_arrays(films_file, ((str(case), self.pixels(name)) for case, name in enumerate(names)))
        write_arrays(masks_file, ((str(case), mask(name)) for case, name in enumerate(names) if name in masks))


def find_masks(folder: Path, films: Iterable[str]) -> dict[str, Path]:
    """The mask of each film that has one under its stem."""
    index = NameIndex(path.relative_to(folder).as_posix() for path in list_files(folder))
    masks: dict[str, Path] = {}
    for film in films:
        found = index.find(Path(film).with_suffix("").as_posix()) or index.find(Path(film).stem)
        if len(found) > 1:
            raise InputError(f"{folder} has several masks for {film}: {', '.join(found)}. Keep one.")
        masks |= {film: folder / found[0]} if found else {}
    return masks
