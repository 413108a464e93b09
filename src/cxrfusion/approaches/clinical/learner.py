"""Choosing the terms, how many to keep and how far to shrink them, and writing the equation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from cxrfusion.approaches.clinical import Settings
from cxrfusion.approaches.clinical.selection import PENALTY, Candidates
from cxrfusion.approaches.clinical.terms import compared
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.equation import Contrast, Equation, term_values
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.losses import case_losses
from cxrfusion.models.regression import fit_logistic, standard_errors
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.split import inner_folds


@dataclass(frozen=True)
class _Lesson:
    table: pd.DataFrame
    labels: Ints
    groups: Ints
    weights: Floats
    leaves: int


def _written(candidates: Candidates, chosen: list[int], shrinkage: float, lesson: _Lesson) -> Equation:
    """The intercepts are fitted last, so that the mean risk is right for the slopes as shrunk and rounded."""
    table, labels, weights, leaves = lesson.table, lesson.labels, lesson.weights, lesson.leaves
    terms, design = [candidates.terms[at] for at in chosen], candidates.design(chosen, table)
    fit, unscaled = fit_logistic(design, labels, weights, leaves, PENALTY), shrinkage / candidates.scales[chosen]
    slopes = np.reshape([float(f"{each:.4g}") for each in (fit[1:] * unscaled[:, None]).ravel()], (-1, leaves))
    values = term_values(terms, table)
    usual = weights @ values / weights.sum()
    (level,) = fit_logistic(design[:, :1], labels, weights, leaves, offset=(values - usual) @ slopes)
    pairs = list(compared(terms, table))
    changes = np.reshape([change for *_, change in pairs], (len(pairs), len(terms)))
    errors = standard_errors(
        design,
        labels,
        weights,
        lesson.groups,
        fit,
        np.pad(changes / candidates.scales[chosen], ((0, 0), (1, 0))),
        PENALTY,
    )
    return Equation(
        terms=terms,
        intercepts=(level - usual @ slopes).round(4).tolist(),
        coefficients=slopes.tolist(),
        usual=usual.tolist(),
        shrinkage=shrinkage,
        contrasts=[
            Contrast(
                column=column, entry=entry, against=against, log_odds=(change @ slopes).tolist(), error=error.tolist()
            )
            for (column, entry, against, change), error in zip(pairs, errors, strict=True)
        ],
    )


class ClinicalLearner(Learner[Settings]):
    def _fit(self, known: KnownCases) -> None:
        """Every case is predicted from inner folds that did not see its group, so the validation patients train too."""
        whole, settings = known.undivided().train, self.settings
        assert whole.inputs.table is not None
        table = whole.inputs.table.reset_index(drop=True)
        labels, groups, weights = whole.labels, whole.groups, whole.weights
        candidates, leaves = Candidates.of(table, labels, groups, settings.curves, known.seed), len(self.tree.leaves)
        chosen = candidates.select(np.ones(len(labels), bool), labels, weights, leaves, settings.variables)[0]
        held_out = np.tile(known.shares, (len(chosen) + 1, len(labels), 1))  # by the number of terms
        for held in inner_folds(labels, groups, settings.inner_folds, known.seed):
            own, fits = candidates.select(~held, labels, weights, leaves, settings.variables)
            design = candidates.design(own, table[held])
            for count, given in enumerate(held_out):
                fit = fits[min(count, len(own))]
                given[held] = softmax(design[:, : len(fit)] @ fit, axis=1)
        counts = range(min(len(chosen), 1), len(chosen) + 1)
        shrunk = {count: Calibration.fit(held_out[count], labels, known.shares, weights) for count in counts}
        count = min(counts, key=lambda each: case_losses(labels, shrunk[each].apply(held_out[each])) @ weights)
        self._held_out = shrunk[count].apply(held_out[count, len(known.train.labels) :])

        kept, owners = chosen[:count], candidates.owners[chosen].tolist()
        kept.sort(key=lambda at: owners.index(candidates.owners[at]))  # a predictor's terms stand together
        lesson = _Lesson(table, labels, groups, weights, leaves)
        self._adopt(_written(candidates, kept, min(shrunk[count].slope, 1), lesson))
        self.record.chosen["variables"] = self.coding.names
        self.record.equation = self._equation.model_dump()

    def _adopt(self, equation: Equation) -> None:
        self._equation, self.coding = equation, Coding(columns=equation.columns)

    def _probabilities(self, inputs: Inputs) -> Floats:
        return softmax(self._equation.log_odds(inputs.table), axis=1)

    def held_out(self, known: KnownCases) -> Floats:
        return self._held_out

    def effects(self, inputs: Inputs) -> dict[str, Floats]:
        equation = self._equation
        moved = term_values(equation.terms, inputs.table) - equation.usual
        owners = np.array([term.column.name for term in equation.terms])
        return {name: (moved * (owners == name)) @ equation.slopes for name in self.coding.names}

    def state(self) -> State:
        return {"equation": as_array(self._equation.model_dump_json().encode())}

    def _restore(self, state: State) -> None:
        self._adopt(Equation.model_validate_json(state["equation"].tobytes()))
