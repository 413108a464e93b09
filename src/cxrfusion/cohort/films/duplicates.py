"""Finding the same film twice, even after it was resized, recompressed, trimmed or windowed anew."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cxrfusion.pipeline.arrays import Floats, Ints, Pixels

_BLOCK = 512
_TREES, _LEAF = 32, 512  # a film is compared with at most their product, so that time stays linear
_AXES = 32
_WORTH_ALIGNING = 0.45  # a copy that lost a few percent at its edges still correlates this much
_CERTAIN = 0.92  # below this, two films are aligned and compared in finer detail
_ALIGNED_SIDE = 96


def _square(film: Pixels | Floats, side: int) -> Floats:
    return cv2.resize(film.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def fingerprint(film: Pixels | Floats, side: int = 48) -> Floats:
    """A unit vector of the film's detail. All chests share their outline; ribs and vessels tell them apart."""
    small, edge = _square(film, side), side // 8
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1))[edge:-edge, edge:-edge]
    # Capped, so that a letter or a frame that two films share cannot outweigh the anatomy.
    capped = np.tanh(detail / (2 * np.median(np.abs(detail)) + 0.01)).ravel()
    capped -= capped.mean()
    return capped / (np.linalg.norm(capped) + 1e-12)


def _aligned_similarity(first: Pixels, second: Pixels) -> float:
    fixed, moving = _square(first, _ALIGNED_SIDE), _square(second, _ALIGNED_SIDE)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
    try:
        warp = cv2.findTransformECC(fixed, moving, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop)[1]
    except cv2.error:  # the alignment diverged
        return 0
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(moving, warp, fixed.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return float(fingerprint(fixed, _ALIGNED_SIDE) @ fingerprint(moved, _ALIGNED_SIDE))


def _neighbourhoods(fingerprints: Floats) -> Iterator[Ints]:
    """Sets of films to compare among themselves: all of them or, in a large cohort, many small sets of like films.

    Each of several trees halves the films again and again, along the line from one film to another. Those
    lines follow the ways in which chests differ, and a copy differs from its original in few of them.
    """
    if len(fingerprints) <= _TREES * _LEAF:
        yield np.arange(len(fingerprints))
        return
    rng = np.random.default_rng(0)
    sample = fingerprints[rng.choice(len(fingerprints), min(len(fingerprints), 4096), replace=False)]
    places = fingerprints @ np.linalg.eigh(np.cov(sample, rowvar=False))[1][:, -_AXES:].astype(np.float32)
    due = [np.arange(len(fingerprints))] * _TREES
    while due:
        cases = due.pop()
        if len(cases) <= _LEAF:
            yield cases
        else:
            first, second = places[rng.choice(cases, 2, replace=False)]
            due += np.array_split(cases[np.argsort(places[cases] @ (first - second), kind="stable")], 2)


def similar_pairs(fingerprints: Floats, patients: Ints, pixels: Callable[[int], Pixels], similarity: float) -> Ints:
    """(pairs, 2): cases of different patients whose films' detail correlates at least so much."""
    certain = max(similarity, _CERTAIN)
    pairs = [np.empty((0, 2), int)]
    best, nearest = np.zeros(len(patients)), np.zeros(len(patients), int)
    for cases in _neighbourhoods(fingerprints):
        others = fingerprints[cases]
        for block in np.array_split(cases, len(cases) // _BLOCK + 1):
            alike = (fingerprints[block] @ others.T) * (patients[block, None] != patients[cases])
            own, other = np.nonzero(alike >= certain)
            pairs.append(np.column_stack([block[own], cases[other]]))
            nearest[block] = np.where(alike.max(1) > best[block], cases[alike.argmax(1)], nearest[block])
            best[block] = np.maximum(best[block], alike.max(1))
    for case in np.flatnonzero((best >= _WORTH_ALIGNING) & (best < certain)).tolist():
        if _aligned_similarity(pixels(case), pixels(nearest[case])) >= similarity:
            pairs.append(np.array([[case, nearest[case]]]))
    return np.concatenate(pairs)


def join_patients(patients: Ints, pairs: Ints) -> Ints:
    """A group number for each case: patients linked by a pair of cases, however indirectly, share one."""
    size = int(patients.max()) + 1
    links = coo_array((np.ones(len(pairs)), (patients[pairs[:, 0]], patients[pairs[:, 1]])), (size, size))
    return connected_components(links, directed=False)[1][patients]
