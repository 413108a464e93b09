"""The cgan stage: a film for each synthetic row, and how like real films they are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from cxrfusion.cohort.cases import Cases
from cxrfusion.features.extractor import Extractor
from cxrfusion.pipeline.arrays import Floats, Pixels
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Cgan
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.plan import SynthesisPlan, Synthetic
from cxrfusion.synthesis.quality import Agreement, FilmQuality, Likeness
from cxrfusion.synthesis.resample import oversample

_SKETCHED, JUDGED, _UNSEEN = 2000, 200, 100  # the most films of a leaf that serve each purpose
_COMPARED_AT = 32  # px, in the check for copies


def likeness(real: Pixels, other: Pixels) -> Likeness:
    """Mean SSIM, and PSNR in dB, over pairs of films."""
    ssim = np.mean([structural_similarity(a, b, data_range=255) for a, b in zip(real, other, strict=True)])
    return Likeness(ssim=ssim, psnr=peak_signal_noise_ratio(real, other, data_range=255))


def thumbnails(stack: Pixels) -> Floats:
    return Films.of(stack).at(_COMPARED_AT).reshape(len(stack), -1).astype(np.float32) / 255


def make_films(
    fold: Fold, folder: Path, layout: Layout, plan: SynthesisPlan, settings: Cgan, seed: int
) -> FilmQuality | None:
    """Write one fold's whole synthetic cases. Returns the measures of their films."""
    synthetic = Synthetic.load(layout.ctgan, fold.key)
    if synthetic is None or "image" not in plan.modalities:
        if synthetic:
            synthetic.save(folder, fold.key)
        return None
    from cxrfusion.features.extract import extract
    from cxrfusion.features.weights import pin
    from cxrfusion.synthesis.copies import copy_check
    from cxrfusion.synthesis.measures import ON_FILMS, agreement, kernel_distance, utility
    from cxrfusion.synthesis.sampling import few_of_each

    cases = Cases.load(layout.cases).asking(fold.question)
    labels, seed, weights = cases.labels, derive_seed(seed, "cgan", fold.key), plan.weights.under(layout.root)
    rows: Floats = np.empty((len(labels), 0))
    made: Floats = np.empty((len(synthetic.labels), 0))
    if synthetic.rows is not None:
        table = Imputed.load(layout.imputed / fold.name)
        rows, made = map(table.projection.components, (table.completed, synthetic.rows))
    films, judge = Films.load(layout.images), Extractor(trunk=pin(settings.judge, weights), size=settings.size)
    judged, unseen = few_of_each(fold.train, labels, JUDGED), few_of_each(fold.validation, labels, _UNSEEN)
    real, theirs = (extract(judge, films.take(part), weights, layout.cache) for part in (judged, unseen))
    learnt = fold.train if settings.generator == "paper" else few_of_each(fold.train, labels, _SKETCHED)
    seen, own = (films.take(part).at(settings.size) for part in (learnt, unseen))
    if settings.generator == "paper":
        from cxrfusion.synthesis.paper_cgan import PaperGan

        draw = PaperGan(seen, rows[learnt], labels[learnt], settings, seed).draw
    else:
        from cxrfusion.synthesis.cgan import FilmGan
        from cxrfusion.synthesis.sketches import Sketcher

        sketcher = Sketcher(seen, rows[learnt], labels[learnt], cases.groups[learnt], settings.neighbours, seed)
        gan = FilmGan(sketcher, len(cases.tree.leaves), settings, seed)
        draw = gan.fit(real, rows[judged], labels[judged], judge, weights).draw
    drawn = draw(made, synthetic.labels)
    replace(synthetic, films=drawn).save(folder, fold.key)

    # Each real film has a twin that is drawn for its row and leaf.
    twins = [draw(rows[part], labels[part]) for part in (judged, unseen)]
    fake = extract(judge, Films.of(twins[0]), weights)
    found: dict[str, Any] = {}
    if rows.shape[1]:
        both = extract(judge, Films.of(twins[1]), weights), theirs
        shares = agreement(real, rows[judged], labels[judged], both, rows[unseen], labels[unseen])
        found["agreement"] = Agreement(synthetic=shares[0], real=shares[1])
    return FilmQuality(
        films=len(drawn),
        utility=utility(ON_FILMS, fake, real, labels[judged], theirs, labels[unseen]),
        kid=kernel_distance(fake, theirs),
        **found,
        **dict(likeness(own, twins[1])),
        between_real_patients=likeness(own, seen[oversample(labels[learnt], labels[unseen], seed)]),
        **copy_check(thumbnails(drawn), thumbnails(seen), thumbnails(own)),
    )
