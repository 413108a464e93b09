"""The cgan stage: a film for each synthetic row, and how like real films they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.features.extractor import Extractor
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Cgan
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.plan import SynthesisPlan, Synthetic
from cxrfusion.synthesis.quality import FilmQuality

_SKETCHED, JUDGED, _UNSEEN = 2000, 200, 100  # the most films of a leaf that serve each purpose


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
    from cxrfusion.synthesis.measures import Sample, film_measures, thumbnails
    from cxrfusion.synthesis.sampling import few_of_each

    cases = Cases.load(layout.cases).asking(fold.question)
    labels, seed, weights = cases.labels, derive_seed(seed, "cgan", fold.key), plan.weights.under(layout.root)
    rows: Floats = np.empty((len(labels), 0))
    made: Floats = np.empty((len(synthetic.labels), 0))
    if synthetic.rows is not None:
        table = Imputed.load(layout.imputed / fold.name)
        rows, made = map(table.projection.components, (table.completed, synthetic.rows))
    films, judge = Films.load(layout.images), Extractor(trunk=pin(settings.judge, weights), size=settings.size)

    def sample(chosen: Ints) -> Sample:
        own = films.take(chosen)
        return Sample(own.at(settings.size), extract(judge, own, weights, layout.cache), rows[chosen], labels[chosen])

    real, unseen = (
        sample(few_of_each(fold.train, labels, JUDGED)),
        sample(few_of_each(fold.validation, labels, _UNSEEN)),
    )
    learnt = fold.train if settings.generator == "paper" else few_of_each(fold.train, labels, _SKETCHED)
    seen = films.take(learnt).at(settings.size)
    if settings.generator == "paper":
        from cxrfusion.synthesis.paper_cgan import PaperGan

        draw = PaperGan(seen, rows[learnt], labels[learnt], settings, seed).draw
    else:
        from cxrfusion.synthesis.cgan import FilmGan
        from cxrfusion.synthesis.sketches import Sketcher

        sketcher = Sketcher(seen, rows[learnt], labels[learnt], cases.groups[learnt], settings.neighbours, seed)
        gan = FilmGan(sketcher, len(cases.tree.leaves), settings, seed)
        draw = gan.fit(real.features, real.rows, real.labels, judge, weights).draw
    drawn = draw(made, synthetic.labels)
    replace(synthetic, films=drawn).save(folder, fold.key)

    def twins(cases: Sample) -> Sample:
        own = draw(cases.rows, cases.labels)
        return replace(cases, films=own, features=extract(judge, Films.of(own), weights))

    found = film_measures(real, twins(real), unseen, twins(unseen))
    if not weights.pretrained:
        found |= {"kid": np.nan, "undefined": {"kid": "an untrained judge's features have no scale"}}
    return FilmQuality(films=len(drawn), **found, **copy_check(*map(thumbnails, (drawn, seen, unseen.films))))
