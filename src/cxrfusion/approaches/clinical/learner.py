"""Choosing the terms, how many to keep and how far to shrink them, and writing the equation."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from cxrfusion.approaches.clinical import Settings
from cxrfusion.approaches.clinical.selection import PENALTY, Candidates, select
from cxrfusion.approaches.clinical.terms import compared, offered
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.equation import Contrast, Equation, Term, term_values
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.losses import case_losses
from cxrfusion.models.regression import fit_logistic, influence, robust_errors, with_intercept
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.split import inner_folds

_MOST_CELLS = 50_000_000  # cases times candidate terms, on which terms are chosen
_FEWEST_CASES = 5000


def _sample(labels: Ints, most: int, seed: int) -> Ints:
    """At most this many cases, with the common classes thinned first."""
    order = np.random.default_rng(seed).permutation(len(labels))
    place = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return np.sort(order[np.argsort(place, kind="stable")[:most]])


class ClinicalLearner(Learner[Settings]):
    def _fit(self, known: KnownCases) -> None:
        parts, leaves, settings = (known.train, known.validation), len(self.tree.leaves), self.settings
        table = pd.concat([each.inputs.table for each in parts], ignore_index=True)
        labels, groups, weights = (
            np.concatenate([getattr(each, key) for each in parts]) for key in ("labels", "groups", "weights")
        )
        offers = [
            (term, number, is_curve)
            for number, column in enumerate(Coding.fit(table).columns)
            for term, is_curve in offered(column, table[column.name], groups, settings.curves)
        ]
        terms = [term for term, _, _ in offers]
        rows = _sample(labels, max(_MOST_CELLS // max(len(terms), 1), _FEWEST_CASES), known.seed)
        values = term_values(terms, table.iloc[rows], np.float32)
        # A term of 0 and 1 is not scaled by its own spread, or a rare drug would escape the penalty.
        is_flag = np.array([term.kind in ("blank", "level") for term in terms], bool)
        centres, scales = values.mean(axis=0, dtype=float), np.where(is_flag, 0.5, values.std(axis=0) + 1e-12)
        values -= centres
        values /= scales
        candidates = Candidates(values, *(np.array([each[at] for each in offers], int) for at in (1, 2)))

        def design(chosen: list[int], cases: pd.DataFrame) -> Floats:
            return with_intercept((term_values([terms[at] for at in chosen], cases) - centres[chosen]) / scales[chosen])

        def path(among: np.ndarray) -> tuple[list[int], list[Floats]]:
            return select(candidates, np.flatnonzero(among), labels[rows], weights[rows], leaves, settings.variables)

        chosen = path(np.ones(len(rows), bool))[0]
        held_out = np.tile(known.shares, (len(chosen) + 1, len(labels), 1))  # by the number of terms
        for held in inner_folds(labels, groups, settings.inner_folds, known.seed):
            own, fits = path(~held[rows])
            matrix = design(own, table[held])
            for count, given in enumerate(held_out):
                fit = fits[min(count, len(own))]
                given[held] = softmax(matrix[:, : len(fit)] @ fit, axis=1)
        counts = range(min(len(chosen), 1), len(chosen) + 1)
        shrunk = {count: Calibration.fit(held_out[count], labels, known.shares, weights) for count in counts}
        count = min(counts, key=lambda each: case_losses(labels, shrunk[each].apply(held_out[each])) @ weights)
        self._held_out = shrunk[count].apply(held_out[count, len(known.train.labels) :])

        chosen, shrinkage = chosen[:count], min(shrunk[count].slope, 1)
        kept, matrix, unscaled = [terms[at] for at in chosen], design(chosen, table), shrinkage / scales[chosen]
        fit = fit_logistic(matrix, labels, weights, leaves, PENALTY)
        slopes = np.array([float(f"{each:.4g}") for each in (fit[1:] * unscaled[:, None]).ravel()]).reshape(-1, leaves)
        moves = influence(matrix, labels, weights, fit, PENALTY)[..., 1:] * unscaled
        self._adopt(self._written(kept, slopes, moves, shrinkage, table, labels, groups, weights))
        self.record.chosen["variables"] = self.coding.names
        self.record.equation = self._equation.model_dump()

    @staticmethod
    def _written(
        terms: list[Term],
        slopes: Floats,
        moves: Floats,
        shrinkage: float,
        table: pd.DataFrame,
        labels: Ints,
        groups: Ints,
        weights: Floats,
    ) -> Equation:
        """The intercepts are fitted last, so that the mean risk is right for the slopes as shrunk and rounded."""
        values = term_values(terms, table)
        usual = np.average(values, 0, weights) if terms else np.empty(0)
        (level,) = fit_logistic(
            np.ones((len(table), 1)), labels, weights, slopes.shape[1], offset=(values - usual) @ slopes
        )
        contrasts = [
            Contrast(
                column=column,
                entry=entry,
                against=against,
                log_odds=(change @ slopes).tolist(),
                error=[0, *robust_errors(moves, weights, groups, change[None])[0]],
            )
            for column, entry, against, change in compared(terms, table)
        ]
        return Equation(
            terms=terms,
            intercepts=(level - usual @ slopes).round(4).tolist(),
            coefficients=slopes.tolist(),
            usual=usual.tolist(),
            shrinkage=shrinkage,
            contrasts=contrasts,
        )

    def _adopt(self, equation: Equation) -> None:
        self._equation, self.coding = equation, Coding(columns=equation.columns)

    def _probabilities(self, inputs: Inputs) -> Floats:
        return softmax(self._equation.log_odds(inputs.table), axis=1)

    def held_out(self, known: KnownCases) -> Floats:
        return self._held_out

    def effects(self, inputs: Inputs) -> dict[str, Floats]:
        equation = self._equation
        moved, owners = (
            term_values(equation.terms, inputs.table) - equation.usual,
            [each.column.name for each in equation.terms],
        )
        return {name: (moved * np.equal(owners, name)) @ equation.slopes for name in self.coding.names}

    def state(self) -> State:
        return {"equation": as_array(self._equation.model_dump_json().encode())}

    def _restore(self, state: State) -> None:
        self._adopt(Equation.model_validate_json(state["equation"].tobytes()))
