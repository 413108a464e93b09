"""The cgan stage: a film for each synthetic row, and how like real films they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.arrays import Floats, Pixels
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Cgan
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.plan import SynthesisPlan, Synthetic
from cxrfusion.synthesis.quality import FilmQuality, Likeness
from cxrfusion.synthesis.resample import oversample

_MOST_PAIRS = 200
_COMPARED_AT = 32  # px, in the check for copies


def likeness(real: Pixels, other: Pixels) -> Likeness:
    """Mean SSIM, and PSNR in dB, over pairs of films."""
    ssim = np.mean([structural_similarity(a, b, data_range=255) for a, b in zip(real, other, strict=True)])
    return Likeness(ssim=ssim, psnr=peak_signal_noise_ratio(real, other, data_range=255))


def make_films(
    fold: Fold, folder: Path, layout: Layout, plan: SynthesisPlan, settings: Cgan, seed: int
) -> FilmQuality | None:
    """Write one fold's whole synthetic cases. Returns the measures of their films."""
    synthetic = Synthetic.load(layout.ctgan, fold.key)
    if synthetic is None or "image" not in plan.modalities:
        if synthetic:
            synthetic.save(folder, fold.key)
        return None
    from cxrfusion.synthesis.cgan import FilmGan
    from cxrfusion.synthesis.copies import copy_check

    labels = Cases.load(layout.cases).asking(fold.question).labels
    real: Floats
    made: Floats
    real, made = np.empty((len(labels), 0)), np.empty((len(synthetic.labels), 0))
    if synthetic.rows is not None:
        table = Imputed.load(layout.imputed / fold.name)
        real, made = map(table.projection.components, (table.completed, synthetic.rows))
    films, seed = Films.load(layout.images), derive_seed(seed, "cgan", fold.key)
    seen, unseen = (films.take(part).at(settings.size) for part in (fold.train, fold.validation))
    gan = FilmGan(seen, real[fold.train], labels[fold.train], settings, seed)
    drawn = gan.draw(made, synthetic.labels)
    replace(synthetic, films=drawn).save(folder, fold.key)

    def flat(stack: Pixels) -> Floats:
        return Films.of(stack).at(_COMPARED_AT).reshape(len(stack), -1).astype(np.float32) / 255

    # The film drawn for a validation patient's row is compared with her own, and so is another patient's.
    pairs = np.random.default_rng(seed).permutation(len(unseen))[:_MOST_PAIRS]
    patients = fold.validation[pairs]
    strangers = seen[oversample(labels[fold.train], labels[patients], seed)]
    return FilmQuality(
        films=len(drawn),
        **dict(likeness(unseen[pairs], gan.draw(real[patients], labels[patients]))),
        between_real_patients=likeness(unseen[pairs], strangers),
        **copy_check(flat(drawn), flat(seen), flat(unseen)),
    )
