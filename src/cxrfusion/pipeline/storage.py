"""Writing outputs whole or not at all."""

import functools
import hashlib
import json
import math
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

if TYPE_CHECKING:
    import pandas as pd


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: Path, folder: bool = False) -> Iterator[Path]:
    """A path that git and DVC ignore. It is removed afterwards or, after a kill, on the next run."""
    scratch = path.with_name(path.name + ".partial")
    remove(scratch)
    (scratch if folder else scratch.parent).mkdir(parents=True, exist_ok=True)
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def atomic(path: Path, folder: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends without an error."""
    with scratch_beside(path, folder) as scratch:
        yield scratch
        if folder:
            remove(path)
        scratch.replace(path)


def _plain(value: Any, digits: int | None) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, digits) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return value if digits is None else float(f"{value:.{digits}g}")
    return value


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8")


def write_json(path: Path, content: Any, digits: int | None = None) -> None:
    """Write strict JSON: NaN becomes null. `digits` rounds to that many significant figures."""
    write_text(path, json.dumps(_plain(content, digits), indent=2) + "\n")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_status(path: Path) -> tuple[int, ...]:
    """Changes when the file does. A copy can carry over the time of the content, but not that of the status."""
    about = path.stat() if path.exists() else path.lstat()  # a link may lead nowhere
    return about.st_size, about.st_mtime_ns, about.st_ctime_ns


@functools.lru_cache(maxsize=2**16)
def _known_digest(path: Path, inode: int, status: tuple[int, ...]) -> str:
    return file_digest(path)


def content_digest(path: Path) -> str:
    """Of a file, or of a folder's names and files. A large file is read once for as long as it stays the same."""
    if path.is_dir():
        listed = [(each.name, content_digest(each)) for each in sorted(path.iterdir())]
        return hashlib.sha256(ascii(listed).encode()).hexdigest()
    if not path.exists():
        return "absent"
    about = path.stat()
    # A small file can be written twice within one tick of the file system's clock.
    return _known_digest(path, about.st_ino, file_status(path)) if about.st_size > 2**20 else file_digest(path)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def write_csv(path: Path, frame: "pd.DataFrame", encoding: str = "utf-8") -> None:
    """Write a CSV in which no text can be taken for a spreadsheet formula."""
    with atomic(path) as scratch:
        safe = frame.map(_as_text).rename(columns=_as_text)
        safe.to_csv(scratch, index=False, lineterminator="\n", encoding=encoding)


def write_arrays(path: Path, arrays: Iterable[tuple[str, NDArray[Any]]]) -> None:
    """Write an .npz file one array at a time, so that they need not all be in memory."""
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with np.load(path) as archive:
        return dict(archive)


def as_array(content: bytes | bytearray) -> NDArray[np.uint8]:
    """For keeping another library's own file among arrays."""
    return np.frombuffer(content, np.uint8)
