"""The kinds of file that a table comes in."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

import pandas as pd

from cxrfusion.cohort.tables.delimited import decoded, delimiter_of, rows_of
from cxrfusion.cohort.tables.header import Row
from cxrfusion.cohort.tables.workbooks import sheet_rows
from cxrfusion.pipeline.errors import InputError, brief

MAX_BYTES = 2 * 1024**3
_PACKED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PREFERRED = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet", *_STATISTICAL, ".txt")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _is_table(name: PurePath) -> bool:
    return name.suffix.lower() in _PREFERRED and not name.name.startswith((".", "~"))


def _zipped_tables(archive: zipfile.ZipFile) -> list[PurePath]:
    names = [name for name in map(PurePath, archive.namelist()) if _is_table(name)]
    return [name for name in names if name.suffix.lower() != ".txt"] or names


def preference(path: Path) -> int | None:
    """By its name, how likely a file is a cohort's table, the lowest first. None if it is no table."""
    name = PurePath(path.stem if path.suffix.lower() in _PACKED else path.name)
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            name = next(iter(_zipped_tables(archive)), name)
    return _PREFERRED.index(name.suffix.lower()) if _is_table(name) else None


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The table's own suffix, and its content."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                if len(names := _zipped_tables(archive)) != 1:
                    raise InputError(f"{path} holds {len(names)} tables. Unpack it, and name the one to read.")
                with archive.open(names[0].as_posix()) as file:
                    yield names[0].suffix.lower(), file
        else:
            with _PACKED.get(suffix, io).open(path, "rb") as file:
                yield PurePath(path.stem).suffix.lower() if suffix in _PACKED else suffix, file
    except (EOFError, RuntimeError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read or unpacked ({brief(error)}).") from None


def is_text(suffix: str, content: bytes) -> bool:
    return suffix not in _STATISTICAL and not content.startswith((b"PAR1", *_WORKBOOK_MAGIC))


def _statistical(content: bytes, kind: str) -> pd.DataFrame:
    """As Stata, SPSS or SAS shows it: a coded value reads as its label."""
    import pyreadstat

    frame, about = getattr(pyreadstat, f"read_{kind}")(io.BytesIO(content))
    stored = about.readstat_variable_types
    frame = frame.astype({name: "float32" for name in frame.select_dtypes(float) if stored[name] == "float"})
    return pyreadstat.set_value_labels(frame, about, formats_as_category=False)


def open_table(
    path: Path, patient: str | None, sheet: str | None, encoding: str | None
) -> pd.DataFrame | tuple[Iterator[Row], bool]:
    """A frame if the file names its columns, or else its rows and whether they were split at separators.

    `patient` is the name of a column, if one is known, by which the sheet and the separator are found.
    """
    too_large = InputError(f"{path} is over the limit of {MAX_BYTES // 1024**3} GB for a table.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with unpacked(path) as (suffix, file):
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise too_large
    if is_text(suffix, content):
        text = decoded(path, content, encoding)[0]
        return rows_of(path, text, delimiter_of(text, patient)), True
    try:
        if content.startswith(_WORKBOOK_MAGIC):
            return sheet_rows(path, content, patient, sheet), False
        if kind := _STATISTICAL.get(suffix):
            return _statistical(content, kind)
        return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own, and all mean the same here
        raise InputError(f"{path} is not a readable table ({brief(error)}). Save it again, or as CSV.") from None
