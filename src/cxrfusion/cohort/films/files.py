"""The files in a folder of films. One inside a zip archive has a path as if the archive were a folder."""

import functools
import gzip
import hashlib
import io
import os
import zipfile
from pathlib import Path
from typing import IO, cast

from cxrfusion.pipeline.storage import file_digest, file_status


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file() and zipfile.is_zipfile(path)


@functools.lru_cache(maxsize=4)
def _archive(path: Path, status: tuple[int, ...]) -> zipfile.ZipFile:
    """Kept open, since its directory may list thousands of films."""
    return zipfile.ZipFile(path)


def _members(path: Path) -> dict[Path, zipfile.ZipInfo]:
    return _members_of(_archive(path, file_status(path)))


@functools.lru_cache(maxsize=4)
def _members_of(archive: zipfile.ZipFile) -> dict[Path, zipfile.ZipInfo]:
    files = (each for each in archive.infolist() if not each.is_dir())
    return {Path(each.filename.replace("\\", "/").lstrip("/")): each for each in files}


def list_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    if folder.is_file():
        return [folder]
    walk = os.walk(folder, onerror=refuse, followlinks=True)
    return sorted(Path(parent, name) for parent, _, names in walk for name in names)


def list_films(folder: Path) -> list[Path]:
    """As `list_files`, with each zip archive's files in its place."""

    def within(path: Path) -> list[Path]:
        try:
            return [path / name for name in sorted(_members(path))] if is_zipped(path) else [path]
        except zipfile.BadZipFile:
            return [path]

    return [each for path in list_files(folder) for each in within(path)]


def _zipped(path: Path) -> tuple[zipfile.ZipFile, zipfile.ZipInfo] | None:
    for parent in path.parents if ".zip" in str(path).lower() else ():
        if parent.is_file():
            return _archive(parent, file_status(parent)), _members(parent)[path.relative_to(parent)]
    return None


def open_file(path: Path) -> IO[bytes]:
    if found := _zipped(path):
        return io.BufferedReader(cast(io.RawIOBase, found[0].open(found[1])))
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def file_size(path: Path) -> int:
    return found[1].file_size if (found := _zipped(path)) else path.stat().st_size


def film_digest(path: Path) -> str:
    """Of a file as it is stored. A damaged archive's file gets a digest that nothing else has."""
    if not (found := _zipped(path)):
        return file_digest(path)
    try:
        with open_file(path) as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    except Exception:  # each way of packing has errors of its own
        return hashlib.sha256(ascii((path, found[1].CRC)).encode()).hexdigest()
