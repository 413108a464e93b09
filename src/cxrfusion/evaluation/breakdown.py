"""An approach's scores: end to end, for each decision and for each class."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core.parameters import DecisionRule
from cxrfusion.core.tree import Decision
from cxrfusion.evaluation.metrics import HEADLINE, TOO_FEW, binary_scores, explained, scores
from cxrfusion.evaluation.pooled import Pooled, pool, pool_external
from cxrfusion.prepare.folds import Fold

_CHOICES = ("tuned", "c", "clinical_kept", "imaging_kept")  # findings that were settled within a training fold


def headline(pooled: Pooled) -> dict[str, object]:
    found = pooled.scores()
    return explained({name: found[name] for name in HEADLINE})


def summary(results: Results, cases: Cases, folds: list[Fold]) -> dict[str, object]:
    """An approach's entry in summary.json."""
    found = {"skipped": results.skipped} if results.skipped else headline(pool(results, cases, folds))
    return {**found, **({"simulated": True} if cases.simulated else {})}


def _decision_scores(part: Pooled, decision: Decision, rule: DecisionRule) -> dict[str, float]:
    called = decision.call(part.probabilities, part.shares, rule)
    return scores(decision.branch_of_leaf[part.labels], called, decision.conditional(part.probabilities))


def _leaf_scores(part: Pooled, label: int) -> dict[str, float]:
    return binary_scores(part.labels == label, part.called == label, part.probabilities[:, label])


def per_class(pooled: Pooled, cases: Cases) -> dict[str, Any]:
    found = {}
    for label, leaf in enumerate(cases.tree.leaves):
        patients = len(np.unique(cases.groups[pooled.cases[pooled.labels == label]]))
        caution = {"caution": f"fewer than {TOO_FEW} patients: too small to judge"} if patients < TOO_FEW else {}
        found[leaf] = {
            "patients": patients,
            **explained(pooled.mean(partial(_leaf_scores, label=label))),
            **caution,
        }
    return found


def _contributions(results: Results, whole: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
    """For each member and modality of a blend: its share of the evidence, its own scores, and the loss without it."""
    shares: dict[str, dict[str, float]] = {"members": defaultdict(float), "modalities": defaultdict(float)}
    for fold in results.folds:
        for title, member in fold.findings["members"].items():
            for kind, name in (("members", title), ("modalities", member["modality"])):
                shares[kind][name] += member["share"] / len(results.folds)

    def measures(name: str) -> dict[str, float]:
        if f"without {name}" not in parts:
            return {}
        alone, without = parts[f"{name} alone"], parts[f"without {name}"]
        return {
            "auroc_alone": alone["auroc"],
            "log_loss_alone": alone["log_loss"],
            "auroc_lost_without": whole["auroc"] - without["auroc"],
            "log_loss_rise_without": without["log_loss"] - whole["log_loss"],
        }

    return {kind: {name: {"share": each[name], **measures(name)} for name in each} for kind, each in shares.items()}


def details(results: Results, cases: Cases, folds: list[Fold]) -> dict[str, Any]:
    pooled = pool(results, cases, folds)
    # Each decision is scored on the cases that truly reach it, so errors above it do not count.
    decisions = {
        decision.name: pooled.where(decision.branch_of_leaf[pooled.labels] >= 0).mean(
            partial(_decision_scores, decision=decision, rule=results.decision)
        )
        for decision in cases.tree.decisions
    }
    classes = per_class(pooled, cases)
    found: dict[str, Any] = {
        "untrained_trunks": results.untrained,
        "decisions": {name: explained(each) for name, each in decisions.items()},
        "mean_of_decisions": explained(
            {
                name: float(np.mean([each[name] for each in decisions.values()]))
                for name in next(iter(decisions.values()))
            }
        ),
        "classes": classes,
        f"{cases.focus}_against_rest": classes[cases.focus],
        "folds": {fold.name: headline(pooled.where(pooled.fold == index)) for index, fold in enumerate(folds)},
    }
    if len(repeats := np.unique(pooled.repeat)) > 1:  # the risk paper gives a mean and a standard deviation
        each = [
            _leaf_scores(pooled.where(pooled.repeat == one), cases.tree.leaves.index(cases.focus)) for one in repeats
        ]
        found[f"{cases.focus}_spread_over_repeats"] = {
            name: np.std([one[name] for one in each], ddof=1) for name in each[0]
        }
    chosen = [{key: each.findings[key] for key in _CHOICES if key in each.findings} for each in results.folds]
    if any(chosen):
        found["chosen"] = {fold.name: each for fold, each in zip(folds, chosen, strict=True)}
    if variants := [name for name in results.folds[0].variants if all(name in each.variants for each in results.folds)]:
        found["variants"] = {name: headline(pool(results, cases, folds, name)) for name in variants}
    if "members" in results.folds[0].findings:
        found["contributions"] = _contributions(results, headline(pooled), found.pop("variants", {}))
    if len(folds[0].external):
        external = pool_external(results, cases, folds)
        found["external"] = {
            "cases": len(external.cases),
            **headline(external),
            "classes": per_class(external, cases),
        }
    return found
