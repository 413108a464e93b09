"""From a DICOM film's stored values to what a viewer shows: rescale, window, shutters and orientation."""

from typing import NamedTuple

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, apply_modality_lut

from cxrfusion.pipeline.arrays import Bools, Floats

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MARGIN = 0.25  # of the range; a resized marker has edges of every grey, which must not set the range either
_SAMPLE = 50_000  # pixels


class Arrangement(NamedTuple):
    """How stored pixels are moved, in this order, to show the head at the top and the patient's left on the right."""

    transposed: bool = False
    mirrored: bool = False
    turns: int = 0  # quarter turns, anticlockwise

    def of(self, picture: np.ndarray) -> np.ndarray:
        picture = picture.T if self.transposed else picture
        return np.ascontiguousarray(np.rot90(picture[:, ::-1] if self.mirrored else picture, self.turns))


def arrangement(dataset: Dataset) -> Arrangement:
    """By PatientOrientation, which gives the directions in which rows and columns run."""
    stated = dataset.get("PatientOrientation")
    across, down = (str(each)[:1] for each in stated) if isinstance(stated, MultiValue) and len(stated) == 2 else "LF"
    if transposed := across in ("H", "F"):
        across, down = down, across
    if across not in ("L", "R") or down not in ("H", "F"):
        return Arrangement()
    return Arrangement(transposed, (across == "R") != (down == "H"), 2 * (down == "H"))


def _stretch(values: Floats, low: float, high: float) -> Floats:
    return np.clip((values - np.float32(low)) / np.float32(max(high - low, 1e-12)), 0, 1)


def spanned(values: Floats, shown: Floats) -> Floats:
    """Stretched over the range of `shown`, but for a few pixels far outside the rest, such as a saturated marker."""
    low, high = np.quantile(shown.ravel()[:: shown.size // _SAMPLE * 2 + 1], [0.02, 0.98])
    least, most, reach = shown.min(), shown.max(), high - low
    if reach and most > high + reach:
        most = min(shown[shown <= high + reach].max(), high + _MARGIN * reach)
    if reach and least < low - reach:
        least = max(shown[shown >= low - reach].min(), low - _MARGIN * reach)
    return _stretch(values, least, most)


def _numbers(value: object) -> list[float]:
    values = value if isinstance(value, MultiValue | list) else [value]
    return [float(each) if isinstance(each, int | float) else np.nan for each in values]


def _not_padding(stored: np.ndarray, dataset: Dataset) -> Bools:
    value = dataset.get("PixelPaddingValue")
    if not isinstance(value, int):
        return np.ones(stored.shape, bool)
    low, high = np.sort(np.array([value, dataset.get("PixelPaddingRangeLimit", value)]).astype(stored.dtype))
    return (stored < low) | (stored > high)


def _within_shutters(body: Bools, dataset: Dataset) -> Bools:
    shapes = str(dataset.get("ShutterShape") or "")
    row, column = np.ogrid[1 : body.shape[0] + 1, 1 : body.shape[1] + 1]
    if "RECTANGULAR" in shapes:
        edges = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
        left, right, top, bottom = (_numbers(dataset.get(f"Shutter{edge}Edge"))[0] for edge in edges)
        body = body & ~((column < left) | (column > right) | (row < top) | (row > bottom))
    if "CIRCULAR" in shapes and len(centre := _numbers(dataset.get("CenterOfCircularShutter"))) == 2:
        radius = _numbers(dataset.get("RadiusOfCircularShutter"))[0]
        body = body & ~(np.hypot(row - centre[0], column - centre[1]) > radius)
    if "POLYGONAL" in shapes and len(corners := _numbers(dataset.get("VerticesOfThePolygonalShutter"))) >= 6:
        points = np.array(corners, np.int32).reshape(-1, 2)[:, ::-1] - 1
        body = body & (cv2.fillPoly(np.zeros(body.shape, np.uint8), [points], 1) > 0)
    return body


def _looked_up(values: np.ndarray, table: Dataset) -> np.ndarray:
    """pydicom's own `apply_voi` overflows on a table of more than 256 entries of 8 bits."""
    count, first, _ = table.LUTDescriptor
    data, count = table.LUTData, count or 2**16
    if isinstance(data, bytes):
        data = np.frombuffer(data, "<u2" if len(data) >= 2 * count else "u1")
    return np.asarray(data)[:count].take(values.round().astype(np.int64) - first, mode="clip")


def _windowed(values: np.ndarray, body: Bools, dataset: Dataset) -> Floats:
    """Apply the VOI LUT or the first usable window; without either, span the values that are there."""
    if dataset.get("VOILUTSequence"):
        values, windows = _looked_up(values, dataset.VOILUTSequence[0]), []
    else:
        windows = list(zip(_numbers(dataset.get("WindowCenter")), _numbers(dataset.get("WindowWidth")), strict=False))
    values = values.astype(np.float32)
    shown, function = values[body], dataset.get("VOILUTFunction")
    for centre, width in windows:
        low, high = centre - width / 2, centre + width / 2 - (function != "LINEAR_EXACT")
        # A window left over from another bit depth saturates the film, or squeezes it into a few greys.
        if high > low and ((shown > low) & (shown < high)).mean() > 0.1 and np.ptp(shown) > width / 10:
            if function == "SIGMOID":
                return 0.5 + 0.5 * np.tanh(2 * (values - np.float32(centre)) / np.float32(width))
            return _stretch(values, low, high)
    return spanned(values, shown)


def displayed(stored: np.ndarray, dataset: Dataset) -> Floats:
    photometric = dataset.get("PhotometricInterpretation", "MONOCHROME2")
    if photometric == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        grey = stored[..., :3].astype(np.float32) @ _LUMA
        return spanned(grey, grey)

    body = _within_shutters(_not_padding(stored, dataset), dataset)
    body = body if body.any() else ~body
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, dataset)
    else:
        slope, intercept = (_numbers(dataset.get(f"Rescale{part}"))[0] for part in ("Slope", "Intercept"))
        values = stored * np.float32(np.nan_to_num(slope) or 1) + np.float32(np.nan_to_num(intercept))
    film = _windowed(values, body, dataset)
    # PresentationLUTShape INVERSE restates MONOCHROME1; it does not invert a second time.
    if photometric == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        film = 1 - film
    return film * body
