"""An approach's scores: end to end, for each decision and for each class."""

from collections import defaultdict
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.tree import Decision
from cxrfusion.evaluation.metrics import TOO_FEW, auroc, binary_scores, scores, weighted_mean
from cxrfusion.evaluation.pooled import Pooled, pool, tested_externally
from cxrfusion.evaluation.results import (
    ClassScores,
    Contribution,
    DecisionScores,
    Details,
    ExternalScores,
    Headline,
    PairScores,
    Skipped,
    Summary,
)
from cxrfusion.models.results import Results
from cxrfusion.pipeline.parameters import DecisionRule
from cxrfusion.prepare.folds import Fold


def headline(pooled: Pooled) -> Headline:
    return Headline.of(pooled.scores())


def summary(results: Results, cases: Cases, folds: list[Fold]) -> Summary | Skipped:
    if results.skipped:
        return Skipped.of({}, skipped=results.skipped, simulated=cases.simulated or None)
    return Summary.of(pool(results, cases, folds).scores(), simulated=cases.simulated or None)


def _decision_scores(part: Pooled, decision: Decision, rule: DecisionRule) -> dict[str, float]:
    called = decision.call(part.probabilities, part.shares, rule)
    return scores(decision.branch_of_leaf[part.labels], called, decision.conditional(part.probabilities), part.weights)


def _leaf_scores(part: Pooled, label: int) -> dict[str, float]:
    return binary_scores(part.labels == label, part.called == label, part.probabilities[:, label], part.weights)


def per_class(pooled: Pooled, cases: Cases) -> dict[str, ClassScores]:
    found = {}
    for leaf, (question, label) in cases.classes.items():
        own = pooled.asking(question)
        patients = cases.patients(own.cases[own.labels == label])
        caution = f"fewer than {TOO_FEW} patients: too small to judge" if patients < TOO_FEW else None
        found[leaf] = ClassScores.of(own.mean(partial(_leaf_scores, label=label)), patients=patients, caution=caution)
    return found


def _contributions(results: Results, whole: Headline, parts: dict[str, Headline]) -> dict[str, dict[str, Contribution]]:
    """For each member and modality of a blend: its share of the evidence, its own scores, and the loss without it."""
    shares: dict[str, dict[str, float]] = {"members": defaultdict(float), "modalities": defaultdict(float)}
    for fold in results.folds:
        for title, member in fold.record.members.items():
            for kind, name in (("members", title), ("modalities", member.modality)):
                shares[kind][name] += member.share / len(results.folds)

    def measures(name: str) -> dict[str, float]:
        if f"without {name}" not in parts:
            return {}
        alone, without = parts[f"{name} alone"], parts[f"without {name}"]
        return {
            "auroc_alone": alone.auroc,
            "log_loss_alone": alone.log_loss,
            "auroc_lost_without": whole.auroc - without.auroc,
            "log_loss_rise_without": without.log_loss - whole.log_loss,
        }

    return {
        kind: {name: Contribution(share=each[name], **measures(name)) for name in each} for kind, each in shares.items()
    }


def details(results: Results, cases: Cases, folds: list[Fold]) -> Details:
    pooled = pool(results, cases, folds)
    # Each decision is scored on the cases that truly reach it, so errors above it do not count.
    decisions = {
        decision.name: pooled.where(decision.branch_of_leaf[pooled.labels] >= 0).mean(
            partial(_decision_scores, decision=decision, rule=results.decision)
        )
        for decision in cases.tree.decisions
    }
    classes = per_class(pooled, cases)
    found: dict[str, Any] = {} if cases.findings else {f"{cases.focus}_against_rest": classes[cases.focus]}
    if found and len(repeats := np.unique(pooled.repeat)) > 1:  # the risk paper gives a standard deviation too
        each = [_leaf_scores(pooled.where(pooled.repeat == one), cases.focus_label) for one in repeats]
        found[f"{cases.focus}_spread_over_repeats"] = {
            name: np.std([one[name] for one in each], ddof=1) for name in each[0]
        }
    chosen = [each.record.chosen for each in results.folds]
    if any(chosen):
        found["chosen"] = {fold.key: each for fold, each in zip(folds, chosen, strict=True)}
    if variants := [name for name in results.folds[0].variants if all(name in each.variants for each in results.folds)]:
        found["variants"] = {name: headline(pool(results, cases, folds, name)) for name in variants}
    if results.folds[0].record.members:
        found["contributions"] = _contributions(results, headline(pooled), found.pop("variants", {}))
    if len((external := tested_externally(results, cases, folds).labelled(cases)).cases):
        found["external"] = ExternalScores.of(
            external.scores(), cases=len(np.unique(external.cases)), classes=per_class(external, cases)
        )
    return Details(
        untrained_trunks=results.untrained,
        decisions={name: DecisionScores.of(each) for name, each in decisions.items()},
        mean_of_decisions=DecisionScores.of(pd.DataFrame(decisions).mean(axis=1, skipna=False).to_dict()),
        classes=classes,
        folds={fold.name: headline(pooled.where(pooled.fold == fold.position)) for fold in folds if not fold.question},
        **found,
    )


def _pair_scores(part: Pooled, first: int, second: int) -> dict[str, float]:
    weighed = part.probabilities / part.shares
    margin = weighed[:, second] / (weighed[:, first] + weighed[:, second] + 1e-300)
    positive = part.labels == second
    accuracy = weighted_mean((margin > 0.5) == positive, part.weights)
    return {"accuracy": accuracy, "auroc": float(auroc(positive, margin, part.weights))}


def pairwise(pooled: Pooled, cases: Cases) -> dict[str, PairScores]:
    """Each two leaves told apart, on their own cases alone."""
    found, leaves = {}, cases.tree.leaves
    for first, second in combinations(np.unique(pooled.labels), 2):
        own, score = (
            pooled.where(np.isin(pooled.labels, (first, second))),
            partial(_pair_scores, first=first, second=second),
        )
        found[f"{leaves[first]} / {leaves[second]}"] = PairScores(**own.mean(score))
    return found
