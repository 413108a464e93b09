"""Enhanced films as later stages read them: left on disk until they are needed."""

import hashlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.core import paths
from cxrfusion.core.arrays import Ints, Pixels
from cxrfusion.core.rows import RowFile

_MOST_IN_MEMORY = 256 * 1024**2  # bytes of films at one size
STACKS = ("films.npy", "lungs.npy", "plain.npy")


def resize(film: Pixels, side: int) -> Pixels:
    shrinks = side * side < film.size
    return np.asarray(cv2.resize(film, (side, side), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


@dataclass(frozen=True)
class Films:
    stack: Pixels | RowFile  # (films, side, side)
    rows: Ints  # the part of the stack that this stands for
    masks: Pixels | RowFile | None = None  # like `stack`: 1 inside the lungs
    unenhanced: Pixels | RowFile | None = None  # like `stack`: the films cropped and resized only

    @classmethod
    def of(cls, stack: Pixels | RowFile, *others: Pixels | RowFile) -> "Films":
        return cls(stack, np.arange(len(stack)), *others)

    @classmethod
    def load(cls, folder: Path = paths.IMAGES) -> "Films":
        return cls.of(*(RowFile.open(folder / name) for name in STACKS))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Pixels:
        return np.asarray(self.stack[self.rows[index]])

    def take(self, rows: Ints | slice) -> "Films":
        return replace(self, rows=self.rows[rows])

    def digests(self) -> list[str]:
        return [hashlib.sha256(self[index].tobytes()).hexdigest()[:32] for index in range(len(self))]

    def lungs(self) -> "Films":
        assert self.masks is not None
        return Films(self.masks, self.rows)

    def plain(self) -> "Films":
        assert self.unenhanced is not None
        return Films(self.unenhanced, self.rows, self.masks)

    def at(self, side: int, equalise: bool = False) -> Pixels:
        """(films, side, side). `equalise` flattens each film's histogram. A large result is mapped from a file."""
        shape = (len(self), side, side)
        if np.prod(shape) > _MOST_IN_MEMORY:
            # Beside the films, since the system's own temporary folder is often held in memory.
            with tempfile.TemporaryFile(dir=paths.DATA if paths.DATA.is_dir() else None) as file:
                for index in range(len(self)):
                    file.write(self.take(slice(index, index + 1)).at(side, equalise).tobytes())
                file.flush()
                return np.memmap(file, np.uint8, "c", shape=shape)
        result = np.empty(shape, np.uint8)
        for index in range(len(self)):
            result[index] = resize(np.asarray(cv2.equalizeHist(self[index])) if equalise else self[index], side)
        return result
