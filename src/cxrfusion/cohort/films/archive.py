"""A cohort's folder of films: listed once, and each wanted film decoded once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.decoding import Copy, working_copies
from cxrfusion.cohort.films.duplicates import fingerprint
from cxrfusion.cohort.films.headers import Header, read_header
from cxrfusion.cohort.films.matching import NameIndex
from cxrfusion.cohort.films.pixels import read_film
from cxrfusion.cohort.inventory import list_files
from cxrfusion.pipeline.arrays import Floats, Pixels
from cxrfusion.pipeline.cache import digest
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import write_arrays
from cxrfusion.pipeline.workers import spread_items

_WORTH_WORKERS = 4000  # files


@dataclass(frozen=True)
class Decoded:
    digest: str  # equal for films with equal pixels
    fingerprint: Floats
    path: Path  # the working copy
    shape: tuple[int, ...]  # of the original


class Archive:
    """Working copies go to `scratch`, so that the films are never all in memory."""

    def __init__(
        self, folder: Path, keywords: tuple[str, ...], scratch: Path, max_side: int, cache: Path | None = None
    ) -> None:
        self._folder, self._scratch, self._max_side, self._cache = folder.absolute(), scratch, max_side, cache
        files, work = list_files(self._folder), partial(read_header, folder=self._folder, keywords=keywords)
        headers = spread_items(work, files, "Reading headers", len(files) < _WORTH_WORKERS)
        self.headers: dict[str, Header] = {header.name: header for header in headers}
        self.decoded: dict[str, Decoded] = {}
        if not self.headers:
            raise InputError(f"{folder} has no files. Correct 'images' in the cohort's description.")

    def decode(self, names: Iterable[str]) -> bool:
        """Decode those of these films that are still due, and say whether all of them could be."""
        due = [name for name in dict.fromkeys(names) if name not in self.decoded and not self.headers[name].fault]
        results = working_copies([self._folder / name for name in due], self._max_side, self._cache)
        for name, result in zip(due, results, strict=True):
            if isinstance(result, Copy):
                pixels, path = result.pixels, self._scratch / f"{len(self.decoded)}.npy"
                np.save(path, pixels)
                self.decoded[name] = Decoded(digest(pixels), fingerprint(pixels), path, result.shape)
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
