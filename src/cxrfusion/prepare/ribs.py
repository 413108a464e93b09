"""Rib suppression by self-templates, which the main paper tried and gave up because it also removes disease.

Ribs' upper edges are found with a Sobel filter and each is fitted with a parabola. The mean profile across
a parabola is that rib's own template; the part of it that stands above the lung on either side is subtracted.
"""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from skimage.measure import label, regionprops

from cxrfusion.pipeline.arrays import Floats, Pixels

_RIB = 1 / 20  # a rib's height, as a share of the film's
_SHORTEST = 1 / 14  # edge worth following, as a share of the film's width


def _upper_edges(film: Pixels, lungs: Pixels) -> np.ndarray:
    smooth = cv2.equalizeHist(cv2.bilateralFilter(film, 5, 30, 3)).astype(np.float32)
    rising = cv2.Sobel(cv2.GaussianBlur(smooth, (0, 0), len(film) / 200), cv2.CV_32F, 0, 1)
    inside = cv2.erode(lungs, np.ones((3, 3), np.uint8)) > 0
    edges = inside & (rising > np.percentile(rising[lungs > 0], 75))
    return label(cv2.morphologyEx(edges.astype(np.uint8), cv2.MORPH_OPEN, np.ones((1, 3), np.uint8)), connectivity=1)


def suppress_ribs(film: Pixels, lungs: Pixels) -> Pixels:
    height, width = film.shape
    rib = max(3, round(height * _RIB))
    offsets = np.arange(-rib // 3, rib + 1)
    grey, shadow = film.astype(np.float32), np.zeros(film.shape, np.float32)
    for edge in regionprops(_upper_edges(film, lungs)):
        rows, columns = edge.coords.T
        if np.ptp(columns) < max(3, width * _SHORTEST):
            continue
        parabola = np.polynomial.Polynomial.fit(columns, rows, 2)
        if np.std(parabola(columns) - rows) > rib / 4:  # not a rib, but several that touch
            continue
        along = np.arange(max(columns.min() - rib // 2, 0), min(columns.max() + rib // 2 + 1, width))
        across: Floats = parabola(along) + offsets[:, None]
        points = np.stack([across, np.broadcast_to(along, across.shape)])
        profile = np.median(map_coordinates(grey, points, order=1, mode="nearest"), axis=1)
        template = np.maximum(profile - np.linspace(profile[0], profile[-1], len(profile)), 0)
        np.maximum.at(
            shadow, (across.round().clip(0, height - 1).astype(int), points[1].astype(int)), template[:, None]
        )
    return (grey - cv2.GaussianBlur(shadow * lungs, (0, 0), 0.8)).round().clip(0, 255).astype(np.uint8)
