"""The recommended model's worst wrong calls, each with what moved it. They show patients, so they stay under data/."""

from dataclasses import dataclass

import numpy as np

from cxrfusion.evaluation.pooled import pool
from cxrfusion.features.extractor import Weights
from cxrfusion.models.attention import film_maps
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.losses import case_losses
from cxrfusion.models.reasons import reasons
from cxrfusion.models.results import Results, Trained
from cxrfusion.models.sources import load_inputs
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.layout import Layout

_WORST = 8
_REASONS = 5


@dataclass(frozen=True)
class Mistake:
    case: int
    true: str
    called: str
    probability: float  # that the true class got
    why: str  # towards the call
    map: Floats | None


def worst_mistakes(results: Results, trained: Trained, layout: Layout) -> list[Mistake]:
    """In the first repeat, those in which the true class got least. Each is explained by the model that made it."""
    cases, pooled = trained.cases, pool(results, trained.cases, trained.folds)
    wrong = pooled.where((pooled.repeat == 0) & (pooled.called != pooled.labels))
    losses, weights = case_losses(wrong.labels, wrong.probabilities), Weights(folder=results.weights, root=layout.root)
    worst, found = np.argsort(-losses, kind="stable")[:_WORST], {}
    for fit in trained.folds:
        own = worst[(wrong.fold[worst] == fit.position) & (wrong.question[worst] == fit.question)]
        if not len(own):
            continue
        model = FoldModel.load(layout.models / results.approach / fit.key, cases.tree, weights, trusted=True)
        inputs = load_inputs(results.approach, model.approach.config.modalities, len(cases), fit, layout).take(
            wrong.cases[own]
        )
        names, called = cases.questions[fit.question].leaf_names, wrong.called[own]
        whys = reasons(model.learner.effects(inputs) or {}, inputs.table, called, model.shares, _REASONS)
        maps = film_maps(model, inputs, called)
        for at, row in enumerate(own):
            said = names[wrong.labels[row]], names[wrong.called[row]], float(np.exp(-losses[row])), whys[at]
            found[row] = Mistake(int(wrong.cases[row]), *said, None if maps is None else maps[at])
    return [found[row] for row in worst]
