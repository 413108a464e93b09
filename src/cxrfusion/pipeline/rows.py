"""Arrays too large for memory, written and read a row at a time in NumPy's own file format."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@contextmanager
def row_writer(path: Path, count: int) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that takes each of `count` rows in turn.

    They are written, not mapped: on a full disk a mapped file kills the process without a word.
    """
    if not count:
        np.save(path, np.empty(0))
    with path.open("ab") as file:

        def write(row: np.ndarray) -> None:
            if not file.tell():
                header = {"descr": row.dtype.str, "fortran_order": False, "shape": (count, *row.shape)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(row.tobytes())

        yield write


@dataclass(frozen=True)
class RowFile:
    """Unlike a mapped file, it holds no memory for rows that it has read, and goes to a worker as its path."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int

    @classmethod
    def open(cls, path: Path) -> "RowFile":
        mapped = np.load(path, mmap_mode="r")
        return cls(path.absolute(), mapped.shape, mapped.dtype, mapped.offset)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, row: int) -> np.ndarray:
        size = math.prod(self.shape[1:])
        start = self.offset + int(row) * size * self.dtype.itemsize
        return np.fromfile(self.path, self.dtype, size, offset=start).reshape(self.shape[1:])
