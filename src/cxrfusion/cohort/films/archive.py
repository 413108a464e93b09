"""A cohort's folder of films: listed once, and each wanted film decoded once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.decoding import Copy, working_copies
from cxrfusion.cohort.films.display import Arrangement
from cxrfusion.cohort.films.duplicates import fingerprint
from cxrfusion.cohort.films.headers import read_headers
from cxrfusion.cohort.films.look import Pose, judged
from cxrfusion.cohort.films.masks import read_mask
from cxrfusion.cohort.text import fits, fold
from cxrfusion.pipeline.arrays import Floats, Pixels
from cxrfusion.pipeline.cache import digest
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import write_arrays

_THUMBNAIL = 96  # px


@dataclass(frozen=True)
class Decoded:
    digest: str  # equal for films with equal pixels
    fingerprint: Floats
    path: Path  # the working copy
    shape: tuple[int, ...]  # of the original, once upright
    moved: Arrangement  # from the stored pixels to the working copy
    pose: Pose  # in which the look found it


class Archive:
    """Working copies go to `scratch`, so that the films are never all in memory."""

    def __init__(
        self,
        folder: Path,
        keywords: tuple[str, ...],
        scratch: Path,
        max_side: int,
        cache: Path | None = None,
        trusted: Iterable[str] = (),
    ) -> None:
        """`trusted` has patterns for the names of films that are taken as their files show them."""
        self._folder, self._scratch, self._max_side, self._cache = folder.absolute(), scratch, max_side, cache
        self._trusted = list(trusted)
        self.headers = read_headers(self._folder, keywords)
        self.decoded: dict[str, Decoded] = {}
        self.as_found: dict[str, bytes] = {}  # a small JPEG of each film that the look changed or refused
        if not self.headers:
            raise InputError(f"{folder} has no files. Correct 'images' in the cohort's description.")

    def decode(self, names: Iterable[str]) -> None:
        """Decode those of these films that are still due. One that cannot be used gets a fault in its header."""
        due = [name for name in dict.fromkeys(names) if name not in self.decoded and not self.headers[name].fault]
        results = working_copies([self._folder / name for name in due], self._max_side, self._cache)
        for name, result in zip(due, results, strict=True):
            fault, detail = (self._keep(name, result), "") if isinstance(result, Copy) else result
            if fault:
                self.headers[name] = replace(self.headers[name], fault=fault, detail=detail)

    def _keep(self, name: str, copy: Copy) -> str | None:
        """Put a film right and keep it, or say why not."""
        is_trusted = any(fits(fold(name), pattern) for pattern in self._trusted)
        pose, fault = (Pose(), None) if is_trusted else judged(copy.scores)
        if fault or pose.changes:
            small = cv2.resize(copy.pixels, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
            self.as_found[name] = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
        if not fault:
            pixels, path = pose.undone(copy.pixels, 255), self._scratch / f"{len(self.decoded)}.npy"
            np.save(path, pixels)
            shape, moved = copy.shape[:: (-1) ** pose.turns], copy.moved._replace(turns=copy.moved.turns - pose.turns)
            self.decoded[name] = Decoded(digest(pixels), fingerprint(pixels), path, shape, moved, pose)
        return fault

    def pixels(self, name: str) -> Pixels:
        return np.load(self.decoded[name].path)

    def save(self, names: list[str], masks: dict[str, list[Path]], films_file: Path, masks_file: Path) -> None:
        """Write these films' working copies, and their masks at the same size, each under its position."""

        def mask(name: str) -> Pixels:
            return read_mask(masks[name], self.pixels(name), self.decoded[name].moved)

        write_arrays(films_file, ((str(case), self.pixels(name)) for case, name in enumerate(names)))
        write_arrays(masks_file, ((str(case), mask(name)) for case, name in enumerate(names) if name in masks))
