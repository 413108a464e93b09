"""The ensemble paper's 46 radiomic features of the lungs.

It gives the families' sizes but not their members: 12 statistics, 3 moments of the normalised histogram,
13 run-length, 13 size-zone and 5 grey-tone-difference features. The members here are the customary ones.
"""

import numpy as np

from cxrfusion.features.texture import glrlm, glszm, ngtdm
from cxrfusion.pipeline.arrays import Floats, Pixels

GREY_LEVELS = 32


def radiomics(film: Pixels, lungs: Pixels) -> Floats:
    inside = lungs > 0 if lungs.any() else np.ones(film.shape, bool)
    values = film[inside].astype(float)
    lowest, tenth, lower, median, upper, ninetieth, highest = np.percentile(values, [0, 10, 25, 50, 75, 90, 100])
    levels = np.zeros(film.shape, int)
    levels[inside] = np.minimum(GREY_LEVELS * (values - lowest) // max(highest - lowest, 1), GREY_LEVELS - 1) + 1
    shares = np.unique(levels[inside], return_counts=True)[1] / len(values)
    statistics = [
        *(values.mean(), values.std(), lowest, tenth, median, ninetieth, highest, upper - lower),
        *(np.abs(values - values.mean()).mean(), np.sqrt((values**2).mean())),
        *(-(shares * np.log2(shares)).sum(), (shares**2).sum()),
    ]
    variance = levels[inside].var()
    standard = (levels[inside] - levels[inside].mean()) / np.sqrt(variance + 1e-12)
    moments = [variance, (standard**3).mean(), (standard**4).mean() - 3]
    return np.concatenate([statistics, moments, glrlm(levels), glszm(levels), ngtdm(levels)])
