"""Decoding a film. Every film leaves here 2-D, float32 in [0, 1], with bone bright."""

import warnings
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image, ImageOps
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi, pixel_array
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from cxrfusion.cohort.films.faults import BLANK, TOO_LARGE, UNREADABLE, FilmError
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.errors import brief

MAX_PIXELS = 64_000_000  # the largest detectors give about 20 million
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PICTURE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff")
_BARE_DICOM_MAGIC = (b"\x02\x00", b"\x08\x00")  # without a preamble, a file opens with one of these groups


def is_dicom(path: Path) -> bool:
    """Whether a file is DICOM rather than PNG or JPEG, by its content. Anything else is a FilmError."""
    with path.open("rb") as file:
        start = file.read(132)
    if start[128:] == b"DICM" or start.startswith(_BARE_DICOM_MAGIC):
        return True
    if start.startswith(_PICTURE_MAGIC):
        return False
    raise FilmError(path, "not a DICOM, PNG or JPEG file")


def read_film(path: str | Path) -> Floats:
    """A DICOM, PNG or JPEG film as a 2-D float32 array in [0, 1], bone bright and upright."""
    path = Path(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            film = _read_dicom(path) if is_dicom(path) else _read_picture(path)
    except FilmError:
        raise
    except Image.DecompressionBombError as error:
        raise FilmError(path, TOO_LARGE, f"the limit is {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # each codec has errors of its own, and all mean the same here
        raise FilmError(path, UNREADABLE, brief(error)) from error
    if not film.max() > film.min():
        raise FilmError(path, BLANK)
    return film.astype(np.float32, copy=False)


def _require_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise FilmError(path, TOO_LARGE, f"{width} x {height}; the limit is {MAX_PIXELS:,} pixels")


def _stretch(values: Floats, low: float, high: float) -> Floats:
    return np.clip((values - np.float32(low)) / np.float32(max(high - low, 1e-12)), 0, 1)


def _read_picture(path: Path) -> Floats:
    with Image.open(path, formats=["PNG", "JPEG"]) as opened:
        _require_size(path, opened.height, opened.width)
        picture = ImageOps.exif_transpose(opened)
    if picture.mode.startswith(("I", "F")):
        grey = np.asarray(picture, np.float32)
    else:
        both = np.asarray(picture.convert("RGBA").convert("LA"), np.float32)
        grey = both[..., 0] * (both[..., 1] > 0)
    return _stretch(grey, grey.min(), grey.max())


def _read_dicom(path: Path) -> Floats:
    dataset = pydicom.dcmread(path, force=True, defer_size="1 MB")
    _require_size(path, dataset.Rows, dataset.Columns)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    stored = pixel_array(dataset, index=0)
    photometric = dataset.get("PhotometricInterpretation", "MONOCHROME2")
    if photometric == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        grey = stored[..., :3].astype(np.float32) @ _LUMA
        return _stretch(grey, grey.min(), grey.max())

    body = _not_padding(stored, dataset)
    film = _displayed(apply_modality_lut(stored, dataset), body, dataset)
    # PresentationLUTShape INVERSE restates MONOCHROME1; it does not invert a second time.
    if photometric == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        film = 1 - film
    return film * body


def _not_padding(stored: np.ndarray, dataset: pydicom.Dataset) -> Bools:
    value = dataset.get("PixelPaddingValue")
    if isinstance(value, int):
        limit = dataset.get("PixelPaddingRangeLimit", value)
        low, high = np.sort(np.array([value, limit]).astype(stored.dtype))
        body = (stored < low) | (stored > high)
        if body.any():
            return body
    return np.ones(stored.shape, bool)


def _numbers(value: object) -> list[float]:
    values = value if isinstance(value, MultiValue) else [value]
    return [float(each) if isinstance(each, int | float) else np.nan for each in values]


def _displayed(values: np.ndarray, body: Bools, dataset: pydicom.Dataset) -> Floats:
    """Apply the VOI LUT or the first usable window; without either, span the values that are there."""
    if dataset.get("VOILUTSequence"):
        values, windows = apply_voi(values.round().astype(np.int64), dataset), []
    else:
        windows = list(zip(_numbers(dataset.get("WindowCenter")), _numbers(dataset.get("WindowWidth")), strict=False))
    values = values.astype(np.float32)
    shown = values[body]
    for centre, width in windows:
        low, high = centre - width / 2, centre + width / 2 - 1
        # A window left over from another bit depth saturates the film, or squeezes it into a few greys.
        if width > 1 and ((shown > low) & (shown < high)).mean() > 0.1 and np.ptp(shown) > width / 10:
            return _stretch(values, low, high)
    return _stretch(values, shown.min(), shown.max())
