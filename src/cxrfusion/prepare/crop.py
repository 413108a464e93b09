"""Finding the chest in a film, so that it can be cropped without losing lung.

The paper crops by hand. Here lung is whatever is darker than the tissue to both its left and its right:
the chest wall on one side and the mediastinum on the other. Air beside the body is not enclosed so.
"""

import cv2
import numpy as np

from cxrfusion.pipeline.arrays import Floats, Pixels

_SIDE = 96
# Shares of the lungs' own extent. Diseased lung is as bright as tissue, and mostly so at the bases.
_MARGIN_ABOVE, _MARGIN_BELOW, _MARGIN_BESIDE = 0.05, 0.21, 0.10


def enclosed_darkness(film: Pixels, side: int = _SIDE) -> Floats:
    """(side, side): how much darker each point is than the brightest tissue on its dimmer side."""
    small = cv2.resize(film, (side, side), interpolation=cv2.INTER_AREA)
    # The opening removes letters, wires and frames, which would enclose the air beside the body.
    opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((side // 32,) * 2, np.uint8))
    smooth = cv2.GaussianBlur(opened.astype(np.float32), (0, 0), side / 64)
    from_left = np.maximum.accumulate(smooth, axis=1)
    from_right = np.maximum.accumulate(smooth[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(from_left, from_right) - smooth


def _extent(profile: Floats, share: float) -> tuple[float, float]:
    inside = np.flatnonzero(profile >= share * profile.max())
    return inside[0] / len(profile), (inside[-1] + 1) / len(profile)


def chest_box(film: Pixels) -> tuple[slice, slice]:
    """The rows and columns to keep."""
    darkness = np.sqrt(enclosed_darkness(film))  # so that hazy lung counts too
    top, bottom = _extent(darkness.sum(axis=1), 0.11)
    left, right = _extent(darkness.sum(axis=0), 0.11)
    # One lung may be whited out. The other then shows how far it reaches, across the body's middle.
    weight = cv2.resize(film, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).sum(axis=0, dtype=float) + 1e-9
    middle = np.average((np.arange(_SIDE) + 0.5) / _SIDE, weights=weight)
    half = max(middle - left, right - middle)
    if right - left < 1.5 * half:
        left, right = middle - half, middle + half
    height, width = max(bottom - top, 0.5), max(right - left, 0.5)
    return (
        _pixels(top - _MARGIN_ABOVE * height, top + (1 + _MARGIN_BELOW) * height, film.shape[0]),
        _pixels(right - (1 + _MARGIN_BESIDE) * width, left + (1 + _MARGIN_BESIDE) * width, film.shape[1]),
    )


def _pixels(start: float, stop: float, length: int) -> slice:
    return slice(max(0, int(start * length)), min(length, int(np.ceil(stop * length))))
