"""The cgan stage: a film for each synthetic row, and how like real films they are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from cxrfusion.core import paths
from cxrfusion.core.arrays import Floats, Ints, Pixels
from cxrfusion.core.parameters import Cgan
from cxrfusion.core.runtime import derive_seed
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.order import Order, Synthetic
from cxrfusion.synthesis.resample import oversample

_MOST_PAIRS = 200
_COMPARED_AT = 32  # px, in the check for copies


def likeness(real: Pixels, other: Pixels) -> dict[str, float]:
    """Mean SSIM, and PSNR in dB, over pairs of films."""
    ssim = np.mean([structural_similarity(a, b, data_range=255) for a, b in zip(real, other, strict=True)])
    return {"ssim": float(ssim), "psnr": peak_signal_noise_ratio(real, other, data_range=255)}


def make_films(fold: Fold, folder: Path, labels: Ints, order: Order, settings: Cgan, seed: int) -> dict[str, Any]:
    """Write one fold's whole synthetic cases. Returns the measures of their films."""
    synthetic = Synthetic.load(paths.CTGAN, fold.name)
    if synthetic is None or "image" not in order.modalities:
        if synthetic:
            synthetic.save(folder, fold.name)
        return {}
    from cxrfusion.synthesis.cgan import FilmGan
    from cxrfusion.synthesis.copies import copy_check

    real: Floats
    made: Floats
    real, made = np.empty((len(labels), 0)), np.empty((len(synthetic.labels), 0))
    if synthetic.rows is not None:
        table = Imputed.load(paths.IMPUTED / fold.name)
        real, made = map(table.projection.components, (table.completed, synthetic.rows))
    films, seed = Films.load(), derive_seed(seed, "cgan", fold.name)
    seen, unseen = (films.take(part).at(settings.size) for part in (fold.train, fold.validation))
    gan = FilmGan(seen, real[fold.train], labels[fold.train], settings, seed)
    drawn = gan.draw(made, synthetic.labels)
    replace(synthetic, films=drawn).save(folder, fold.name)

    def flat(stack: Pixels) -> Floats:
        return Films.of(stack).at(_COMPARED_AT).reshape(len(stack), -1).astype(np.float32) / 255

    # The film drawn for a validation patient's row is compared with her own, and so is another patient's.
    pairs = np.random.default_rng(seed).permutation(len(unseen))[:_MOST_PAIRS]
    patients = fold.validation[pairs]
    strangers = seen[oversample(labels[fold.train], labels[patients], seed)]
    return {
        "films": len(drawn),
        **likeness(unseen[pairs], gan.draw(real[patients], labels[patients])),
        "between_real_patients": likeness(unseen[pairs], strangers),
        **copy_check(flat(drawn), flat(seen), flat(unseen)),
    }
