"""Lung contouring, as in the ensemble paper: equalise the histogram, then contour at a constant threshold.

The threshold applies to how much darker a point is than the tissue on both sides of it. Applied to the grey
level itself, it would join the lungs to the air beside the body.
"""

from pathlib import Path

import cv2
import numpy as np

from cxrfusion.pipeline.arrays import Pixels
from cxrfusion.prepare.crop import enclosed_darkness

_SIDE = 96
_THRESHOLD = 12  # grey levels of the equalised film
_MEDIASTINUM = 3  # px left free on each side of the midline


def lung_mask(film: Pixels) -> Pixels:
    """1 inside the lungs of a film that is cropped to the chest, and 0 elsewhere. Never empty."""
    equalised = cv2.equalizeHist(film)
    down, across = np.mgrid[0 : 1 : _SIDE * 1j, 0 : 1 : _SIDE * 1j]
    # Shoulders are dark and enclosed too, so darkness counts for less outside the dome of the ribcage.
    dome = np.hypot((across - 0.5) / 0.5, np.minimum(down - 0.7, 0) / 0.72)
    dark = (enclosed_darkness(equalised, _SIDE) * np.clip((1.05 - dome) / 0.3, 0, 1) > _THRESHOLD).astype(np.uint8)
    dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    # The spine is the brightest column near the middle of the upper chest.
    upper = cv2.resize(equalised, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)[_SIDE // 6 : _SIDE // 2]
    start = int(0.38 * _SIDE)
    midline = start + int(cv2.blur(upper.astype(np.float32), (9, 1)).mean(axis=0)[start:-start].argmax())

    mask = np.zeros_like(dark)
    for side, centre in ((np.s_[:, : midline - _MEDIASTINUM], 0.28), (np.s_[:, midline + _MEDIASTINUM :], 0.72)):
        half = np.zeros_like(dark)
        half[side] = dark[side]
        largest = max(
            cv2.findContours(half, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea, default=None
        )
        if largest is not None and cv2.contourArea(largest) > 0.02 * dark.size:
            # The hull takes in opacities, which are bright, and with one more corner the lung behind the heart.
            points = largest.reshape(-1, 2)
            corner = [points[:, 0].max() if centre < 0.5 else points[:, 0].min(), points[:, 1].max()]
            cv2.fillPoly(mask, [cv2.convexHull(np.vstack([points, corner]))], 255)
        else:  # a whited-out lung: take the place where one usually is
            cv2.ellipse(mask, ((centre * _SIDE, 0.47 * _SIDE), (0.3 * _SIDE, 0.7 * _SIDE), 0), 255, -1)
    return (cv2.resize(mask, film.shape[::-1]) > 127).astype(np.uint8)


def dice(first: Pixels, second: Pixels) -> float:
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def every_film_has_mask(films: Path, masks: Path) -> bool:
    """Only then do a cohort's masks replace the contours.

    Otherwise a model could tell the two kinds apart, and which films were given a mask often follows the diagnosis.
    """
    with np.load(films) as originals, np.load(masks) as lungs:
        return 0 < len(lungs) == len(originals)
