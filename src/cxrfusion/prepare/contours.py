"""Lung contours from a small U-Net that scripts/look taught on drawn chests only.

A lung is all that lies inside the ribs, above the diaphragm and beside the spine. So it takes in opacities and what is
behind the heart.
"""

from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.convolutions import convolve, layers_in
from cxrfusion.cohort.films.look import glimpse
from cxrfusion.pipeline.arrays import Floats, Pixels

WEIGHTS = Path(__file__).with_name("contours.safetensors")
DOWN = (2, 1, 2, 1, 2, 1, 2, 1)  # the strides on the way down
UP = (5, 3, 1)  # which of those layers' maps are added on the way up
_LEAST = 0.05  # of the film; where the network finds less, its likeliest places are taken


def _logits(film: Pixels) -> Floats:
    *layers, last = layers_in(WEIGHTS)
    maps, kept = glimpse(film)[None, ..., None], []
    for layer, stride in zip(layers, DOWN, strict=False):
        kept.append(maps := np.maximum(convolve(maps, layer, stride), 0))
    for layer, index in zip(layers[len(DOWN) :], UP, strict=False):
        maps = np.maximum(convolve(maps, layer), 0).repeat(2, 1).repeat(2, 2) + kept[index]
    return convolve(np.maximum(convolve(maps, layers[-1]), 0), last)[0, ..., 0]


def contoured(film: Pixels) -> Pixels:
    """1 inside the lungs of a film that is cropped to the chest, and 0 elsewhere. Never empty."""
    logits = _logits(film)
    inside = cv2.resize(logits, film.shape[::-1], interpolation=cv2.INTER_CUBIC) >= min(
        0, np.quantile(logits, 1 - _LEAST)
    )
    outlines = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.fillPoly(np.zeros_like(film), sorted(outlines, key=cv2.contourArea)[-2:], 1))
