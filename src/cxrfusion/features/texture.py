"""Texture matrices of a region, and their features as the IBSI defines them (Zwanenburg et al., Radiology 2020).

`levels` is a 2-D array of grey levels from 1 upwards, with 0 outside the region.
"""

import numpy as np
from scipy.ndimage import convolve
from skimage.measure import label

from cxrfusion.pipeline.arrays import Floats, Ints

# What a run-length and a size-zone matrix both give. "Length" is a run's length or a zone's size.
EXTENT_FEATURES = (
    "short_emphasis",
    "long_emphasis",
    "grey_level_nonuniformity",
    "length_nonuniformity",
    "percentage",
    "low_grey_emphasis",
    "high_grey_emphasis",
    "short_low_grey_emphasis",
    "short_high_grey_emphasis",
    "long_low_grey_emphasis",
    "long_high_grey_emphasis",
    "grey_level_variance",
    "length_variance",
)
NGTDM_FEATURES = ("coarseness", "contrast", "busyness", "complexity", "strength")


def _extent_features(greys: Ints, lengths: Ints) -> Floats:
    """From the grey level and the length of every run or zone."""
    high, long = greys.astype(float) ** 2, lengths.astype(float) ** 2
    uneven = [(np.bincount(values).astype(float) ** 2).sum() / len(values) for values in (greys, lengths)]
    means = [(1 / high).mean(), high.mean(), (1 / (high * long)).mean(), (high / long).mean(), (long / high).mean()]
    return np.array(
        [
            (1 / long).mean(),
            long.mean(),
            *uneven,
            1 / lengths.mean(),
            *means,
            (high * long).mean(),
            greys.var(),
            lengths.var(),
        ]
    )


def glrlm(levels: Ints) -> Floats:
    """Run-length features, averaged over the four directions."""
    # In the flattened array a direction is a stride. The border of zeros ends every run.
    padded = np.pad(levels, ((0, 2), (0, 1)))
    flat, width = padded.ravel(), padded.shape[1]
    found = []
    for stride in (1, width, width + 1, max(width - 1, 1)):
        line = np.pad(flat, (0, -len(flat) % stride)).reshape(-1, stride).T.ravel()
        starts = np.flatnonzero(np.diff(line, prepend=-1))
        greys, lengths = line[starts], np.diff(starts, append=len(line))
        found.append(_extent_features(greys[greys > 0], lengths[greys > 0]))
    return np.mean(found, axis=0)


def glszm(levels: Ints) -> Floats:
    zones = label(levels, connectivity=2).ravel()
    greys = np.zeros(zones.max() + 1, int)
    greys[zones] = levels.ravel()
    return _extent_features(greys[1:], np.bincount(zones)[1:])


def ngtdm(levels: Ints) -> Floats:
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    total, neighbours = (convolve(each.astype(float), ring, mode="constant") for each in (levels, levels > 0))
    valid = (levels > 0) & (neighbours > 0)
    grey, index, counts = np.unique(levels[valid], return_inverse=True, return_counts=True)
    if len(grey) < 2:
        return np.zeros(len(NGTDM_FEATURES))
    cases = counts.sum()
    share, difference = counts / cases, np.bincount(index, np.abs(levels[valid] - total[valid] / neighbours[valid]))
    gap, weighted, both = np.abs(grey[:, None] - grey), share * difference, share[:, None] + share
    mass = grey * share
    return np.array(
        [
            1 / (weighted.sum() + 1e-6),
            (share[:, None] * share * gap**2).sum() / (len(grey) * (len(grey) - 1)) * difference.sum() / cases,
            weighted.sum() / (np.abs(mass[:, None] - mass).sum() + 1e-6),
            (gap * (weighted[:, None] + weighted) / both).sum() / cases,
            (both * gap**2).sum() / (difference.sum() + 1e-6),
        ]
    )
