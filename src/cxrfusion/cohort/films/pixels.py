"""Decoding a film. Every film leaves here 2-D, float32 in [0, 1], as its file says that it should be shown."""

import importlib.util
import re
import struct
import warnings
from pathlib import Path
from typing import IO

import numpy as np
import pydicom
from PIL import Image, ImageOps
from pydicom import uid
from pydicom.pixels import pixel_array

from cxrfusion.cohort.films.display import Arrangement, arrangement, displayed, spanned
from cxrfusion.cohort.films.faults import BLANK, NO_DECODER, NO_FILM, OTHER_FORMAT, TOO_LARGE, UNREADABLE, FilmError
from cxrfusion.cohort.films.files import file_size, open_file
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.errors import brief

MAX_PIXELS = 64_000_000  # the largest detectors give about 20 million
_LARGEST_FILE = 8 * MAX_PIXELS  # bytes
_PICTURES = {"PNG": rb"\x89PNG", "JPEG": rb"\xff\xd8\xff", "TIFF": rb"II[*+]\0|MM\0[*+]", "BMP": rb"BM.{4}\0{4}"}
_PICTURE_MAGIC = re.compile(b"|".join(_PICTURES.values()), re.DOTALL)
_BARE_DICOM_MAGIC = (b"\x02\x00", b"\x08\x00")  # without a preamble, a file opens with one of these groups
_OTHER_IMAGES = re.compile(r"\.(nii|raw|mh[ad]|nrrd|img|hdr|np[yz]|h5|mat|pdf|gif|webp|jp2|heic|p[gp]m|7z|rar)(\.gz)?$")


def is_dicom(path: Path, file: IO[bytes]) -> bool:
    """Whether a file is DICOM rather than a picture, by its content. Anything else is a FilmError."""
    start = file.read(132)
    file.seek(0)
    other = _OTHER_IMAGES.search(path.name.lower())
    if start[128:] == b"DICM" or (start.startswith(_BARE_DICOM_MAGIC) and not other):
        return True
    if _PICTURE_MAGIC.match(start):
        return False
    raise FilmError(path, f"{OTHER_FORMAT} ({other[0]})" if other else NO_FILM)


def decode(path: Path) -> tuple[Floats, Arrangement]:
    """The film, and how its stored pixels were moved."""
    try:
        with warnings.catch_warnings(action="ignore"), open_file(path) as file:
            film, moved = (
                _read_dicom(path, file) if is_dicom(path, file) else (_read_picture(path, file), Arrangement())
            )
    except FilmError:
        raise
    except Image.DecompressionBombError as error:
        raise FilmError(path, TOO_LARGE, f"the limit is {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # each codec has errors of its own, and all mean the same here
        raise FilmError(path, UNREADABLE, brief(error)) from error
    if not film.max() > film.min():
        raise FilmError(path, BLANK)
    return moved.of(film.astype(np.float32, copy=False)), moved


def _require_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise FilmError(path, TOO_LARGE, f"{width} x {height}; the limit is {MAX_PIXELS:,} pixels")


def _read_picture(path: Path, file: IO[bytes]) -> Floats:
    with Image.open(file, formats=list(_PICTURES)) as opened:
        _require_size(path, opened.height, opened.width)
        picture = ImageOps.exif_transpose(opened)
    if picture.mode.startswith(("I", "F")) or (picture.mode == "L" and not picture.has_transparency_data):
        grey = np.asarray(picture, np.float32)
    else:
        both = np.asarray(picture.convert("RGBA").convert("LA"), np.float32)
        grey = both[..., 0] * (both[..., 1] > 0)
    return spanned(grey, grey)


def _decoder(path: Path, dataset: pydicom.Dataset) -> str:
    """The plugin that pydicom must use, or "" for any. Refuses what would fail obscurely, or end the process."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.JPEGLSTransferSyntaxes:
        start = dataset.PixelData.index(b"\xff\xf7", dataset.PixelData.index(b"\xff\xd8"))
        bits, *size = struct.unpack_from(">BHH", dataset.PixelData, start + 4)
        if size != [dataset.Rows, dataset.Columns] or bits > dataset.BitsAllocated:
            raise FilmError(path, UNREADABLE, "its header and its JPEG-LS stream give different sizes")
    if syntax != uid.JPEGExtended12Bit or dataset.BitsStored <= 8:
        return ""
    if not importlib.util.find_spec("libjpeg"):
        raise FilmError(path, NO_DECODER)
    return "pylibjpeg"


def _read_dicom(path: Path, file: IO[bytes]) -> tuple[Floats, Arrangement]:
    if file_size(path) > _LARGEST_FILE:
        raise FilmError(path, TOO_LARGE, f"the limit is {_LARGEST_FILE // 10**6} MB")
    dataset = pydicom.dcmread(file, force=True)
    _require_size(path, dataset.Rows, dataset.Columns)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    stored = pixel_array(dataset, index=0, decoding_plugin=_decoder(path, dataset))
    return displayed(stored, dataset), arrangement(dataset)
