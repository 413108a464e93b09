"""The ensemble paper's handcrafted descriptors. Each maps a square film to a vector."""

import functools
from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft
from skimage import feature

from cxrfusion.features.radiomics import radiomics
from cxrfusion.pipeline.arrays import Floats, Pixels
from cxrfusion.prepare.films import Films, resize

SIFT_POINTS, SIFT_LENGTH = 64, 128
_GRID = 4  # cells a side, for GIST and LBP
_GIST_SIDE = 64


def sift(film: Pixels) -> Pixels:
    """The strongest keypoints' descriptors, one after another, padded with zeros. Visual words are fitted per fold."""
    detector = cv2.SIFT.create(SIFT_POINTS, contrastThreshold=0.01)
    points, found = detector.detectAndCompute(film, None)
    result = np.zeros((SIFT_POINTS, SIFT_LENGTH), np.uint8)
    order = sorted(range(len(points)), key=lambda i: (-points[i].response, points[i].pt, points[i].angle))[:SIFT_POINTS]
    if order:
        result[: len(order)] = found[order]
    return result.ravel()


@functools.cache
def _gabor_bank() -> Floats:
    """(32, side, side): transfer functions for four scales and eight orientations."""
    down, across = np.meshgrid(*[fft.fftfreq(_GIST_SIDE)] * 2, indexing="ij")
    radius, angle = np.hypot(down, across), np.arctan2(down, across)
    centres, turns = 0.3 / 1.85 ** np.arange(4), np.arange(8) * np.pi / 8
    band = np.exp(-3.5 * (radius / centres[:, None, None] - 1) ** 2)
    wedge = np.exp(-2 * np.pi * np.angle(np.exp(1j * (angle - turns[:, None, None]))) ** 2)
    return (band[:, None] * wedge).reshape(-1, _GIST_SIDE, _GIST_SIDE).astype(np.float32)


def gist(film: Pixels) -> Floats:
    """Gabor energy on a 4 x 4 grid (Oliva and Torralba, IJCV 2001), after evening out local contrast."""
    grey = np.log1p(resize(film, _GIST_SIDE).astype(np.float32))
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 4)
    detail = detail / (0.2 + np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4)))
    energy = np.abs(fft.ifft2(fft.fft2(detail) * _gabor_bank()))
    return energy.reshape(-1, _GRID, _GIST_SIDE // _GRID, _GRID, _GIST_SIDE // _GRID).mean(axis=(2, 4)).ravel()


def lbp(film: Pixels) -> Floats:
    """Histograms of uniform local binary patterns, at two radii, on a 4 x 4 grid."""
    band = np.arange(len(film)) * _GRID // len(film)
    cell = (band[:, None] * _GRID + band) * 10
    codes = (feature.local_binary_pattern(film, 8, radius, "uniform").astype(int) for radius in (1, 2))
    return np.concatenate([np.bincount((cell + each).ravel(), minlength=10 * _GRID**2) for each in codes]) / film.size


def hog(film: Pixels) -> Floats:
    """Nine orientations on 6 x 6 cells, normalised in overlapping blocks of 2 x 2."""
    return feature.hog(film, 9, (len(film) // 6,) * 2, (2, 2))


def glcm(film: Pixels) -> Floats:
    """Haralick's properties of 32 grey levels, at three distances in four directions."""
    matrix = feature.graycomatrix(film // 8, [1, 2, 4], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    names = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation")
    return np.concatenate([feature.graycoprops(matrix, name).ravel() for name in names])


DESCRIPTORS: dict[str, Callable[[Pixels], np.ndarray]] = {
    "sift": sift,
    "gist": gist,
    "lbp": lbp,
    "hog": hog,
    "glcm": glcm,
}


def describe(films: Films, name: str, size: int, equalise: bool) -> list[np.ndarray]:
    pixels = films.at(size, equalise)
    if name == "radiomics":
        found = list(map(radiomics, pixels, films.lungs().at(size)))
    else:
        found = [DESCRIPTORS[name](film) for film in pixels]
    return [each if each.dtype == np.uint8 else each.astype(np.float32) for each in found]
