"""Enhanced films as later stages read them: left on disk until they are needed."""

import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.pipeline.arrays import Ints, Pixels
from cxrfusion.pipeline.rows import RowFile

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
    def load(cls, folder: Path) -> "Films":
        return cls.of(*(RowFile.open(folder / name) for name in STACKS))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Pixels:
        return np.asarray(self.stack[self.rows[index]])

    def __iter__(self) -> Iterator[Pixels]:
        return (self[index] for index in range(len(self)))

    def take(self, rows: Ints | slice) -> "Films":
        return replace(self, rows=self.rows[rows])

    def plus(self, other: "Films") -> "Films":
        assert other.stack is self.stack
        return replace(self, rows=np.concatenate([self.rows, other.rows]))

    def digests(self) -> list[str]:
        return [hashlib.sha256(film.tobytes()).hexdigest()[:32] for film in self]

    def lungs(self) -> "Films":
        assert self.masks is not None
        return Films(self.masks, self.rows)

    def plain(self) -> "Films":
        assert self.unenhanced is not None
        return Films(self.unenhanced, self.rows, self.masks)

    def at(self, side: int, equalise: bool = False) -> Pixels:
        """(films, side, side). `equalise` flattens each film's histogram. A large result is mapped from a file."""
        shape = (len(self), side, side)
        each = (resize(np.asarray(cv2.equalizeHist(film)) if equalise else film, side) for film in self)
        if not isinstance(self.stack, RowFile) or np.prod(shape) <= _MOST_IN_MEMORY:
            return np.fromiter(each, (np.uint8, shape[1:]), len(self))
        # Beside the films, since the system's own temporary folder is often held in memory.
        with tempfile.TemporaryFile(dir=self.stack.path.parent) as file:
            file.writelines(film.tobytes() for film in each)
            file.flush()
            return np.memmap(file, np.uint8, "c", shape=shape)
