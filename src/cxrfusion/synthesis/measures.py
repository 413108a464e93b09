"""What synthetic cases are good for, judged on real patients whom no GAN has seen."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.prepare.films import Films
from cxrfusion.synthesis.quality import Agreement, Likeness, Utility
from cxrfusion.synthesis.resample import oversample

_COMPARED_AT = 32  # px, in the check for copies
ON_FILMS = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=300))
ON_ROWS = HistGradientBoostingClassifier(
    max_depth=3, learning_rate=0.05, max_bins=32, min_samples_leaf=10, early_stopping=False, random_state=0
)


def utility(learner: Any, synthetic: Floats, real: Floats, labels: Ints, unseen: Floats, truth: Ints) -> Utility:
    """The macro AUROC on the unseen cases of a learner trained on each kind alone. Both kinds have these `labels`."""
    scored = np.intersect1d(labels, truth)
    if len(scored) < 2:
        return Utility(synthetic_only=np.nan, real_only=np.nan, undefined="the unseen patients are all of one class")

    def area(matrix: Floats) -> float:
        with warnings.catch_warnings(action="ignore"):  # of convergence, and of classes with a case or two
            given = clone(learner).fit(matrix, labels).predict_proba(unseen)
        columns = np.searchsorted(np.unique(labels), scored)
        return float(roc_auc_score(truth[:, None] == scored, given[:, columns]))

    return Utility(synthetic_only=area(synthetic), real_only=area(real))


def kernel_distance(first: Floats, second: Floats) -> float:
    """KID (Binkowski et al., ICLR 2018) between two sets of features. It is unbiased, so 0 for two of one kind."""

    def within(features: Floats) -> float:
        kernel = polynomial_kernel(features)
        return (kernel.sum() - kernel.trace()) / (kernel.size - len(kernel))

    first, second = first.astype(float), second.astype(float)
    return within(first) + within(second) - 2 * polynomial_kernel(first, second).mean()


def _within_leaves(values: Floats, labels: Ints) -> Floats:
    return values - pd.DataFrame(values).groupby(labels).transform("mean").to_numpy()


def agreement(
    features: Floats, rows: Floats, labels: Ints, films: Sequence[Floats], own_rows: Floats, own_labels: Ints
) -> list[float]:
    """For each set of `films`' features: how often a film's own row fits it better than another row of its leaf.

    The fit is judged by a ridge regression of rows on features, learnt from the real cases in the first arguments.
    """
    scaler, penalties = StandardScaler().fit(features), features.shape[1] * np.logspace(-1, 2, 7)
    reader = RidgeCV(penalties, alpha_per_target=True)
    reader.fit(_within_leaves(scaler.transform(features), labels), _within_leaves(rows, labels))
    rivals, found = (own_labels[:, None] == own_labels) & ~np.eye(len(own_labels), dtype=bool), []
    for each in films:
        read = reader.predict(_within_leaves(scaler.transform(each), own_labels)).reshape(own_rows.shape)
        fits = read @ _within_leaves(own_rows, own_labels).T
        found.append((1 + np.sign(fits.diagonal()[:, None] - fits)[rivals].mean()) / 2)
    return found


def likeness(real: Pixels, other: Pixels) -> Likeness:
    """Mean SSIM, and PSNR in dB, over pairs of films."""
    ssim = np.mean([structural_similarity(a, b, data_range=255) for a, b in zip(real, other, strict=True)])
    return Likeness(ssim=ssim, psnr=peak_signal_noise_ratio(real, other, data_range=255))


def thumbnails(stack: Pixels) -> Floats:
    return Films.of(stack).at(_COMPARED_AT).reshape(len(stack), -1).astype(np.float32) / 255


@dataclass(frozen=True)
class Sample:
    """Some cases, real or synthetic."""

    films: Pixels
    features: Floats  # the judge's
    rows: Floats
    labels: Ints


def film_measures(real: Sample, fake: Sample, unseen: Sample, twins: Sample) -> dict[str, Any]:
    """`fake` is drawn for the rows and leaves of the `real` training cases, and `twins` for those of the `unseen`."""
    found = {
        "utility": utility(ON_FILMS, fake.features, real.features, real.labels, unseen.features, unseen.labels),
        "kid": kernel_distance(fake.features, unseen.features),
        "between_real_patients": likeness(unseen.films, real.films[oversample(real.labels, unseen.labels, 0)]),
        **dict(likeness(unseen.films, twins.films)),
    }
    if real.rows.size and np.bincount(unseen.labels).max() > 1:
        both = twins.features, unseen.features
        shares = agreement(real.features, real.rows, real.labels, both, unseen.rows, unseen.labels)
        found["agreement"] = Agreement(synthetic=shares[0], real=shares[1])
    return found
