"""A bag of visual words, which turns a film's SIFT keypoints into a vector of fixed length."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin

from cxrfusion.features.descriptors import SIFT_LENGTH, SIFT_POINTS
from cxrfusion.pipeline.arrays import Floats, Pixels

_MOST_POINTS = 10_000


def fit_words(sift: Pixels, count: int, seed: int) -> Floats:
    """(words, 128) from the training films' keypoints."""
    points = sift.reshape(-1, SIFT_LENGTH)
    points = np.random.default_rng(seed).permutation(points[points.any(axis=1)])[:_MOST_POINTS].astype(np.float32)
    if not len(points):
        return np.zeros((1, SIFT_LENGTH), np.float32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(min(count, len(points)), max_iter=30, random_state=seed).fit(points).cluster_centers_


def count_words(sift: Pixels, words: Floats) -> Floats:
    """(films, words): the share of each film's keypoints that lies nearest to each word."""
    points = sift.reshape(-1, SIFT_LENGTH)
    place = np.arange(len(points)) // SIFT_POINTS * len(words) + pairwise_distances_argmin(
        points.astype(np.float32), words
    )
    counts = np.bincount(place, points.any(axis=1), len(sift) * len(words)).reshape(len(sift), -1)
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)
