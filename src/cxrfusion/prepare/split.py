"""Dealing groups of patients into folds."""

import warnings
from dataclasses import replace
from datetime import date

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.text import fold_label
from cxrfusion.pipeline.arrays import Bools, Ints
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.parameters import Split
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.folds import Fold, FoldSizes, known_in

FEWEST_GROUPS = 3  # one each to train, to validate and to test


def set_aside(labels: Ints, groups: Ints, share: float, seed: int) -> Bools:
    """Choose whole groups with about `share` of each class, always leaving one of each behind."""
    rng = np.random.default_rng(seed)
    names, group = np.unique(groups, return_inverse=True)
    # A group with several labels counts under the rarest.
    rarity = np.bincount(labels).argsort(kind="stable").argsort()
    stratum = np.full(len(names), len(rarity))
    np.minimum.at(stratum, group, rarity[labels])
    chosen = np.zeros(len(names), bool)
    for each in np.unique(stratum):
        members = rng.permutation(np.flatnonzero(stratum == each))
        chosen[members[: min(max(1, round(share * len(members))), len(members) - 1)]] = True
    return chosen[group]


def deal(labels: Ints, groups: Ints, folds: int, seed: int) -> list[Bools]:
    """For each fold, which cases it holds out. Groups stay whole, and classes are spread evenly."""
    # The splitter balances classes only when it does not shuffle, so the groups are renamed at random instead.
    names, group = np.unique(groups, return_inverse=True)
    renamed = np.random.default_rng(seed).permutation(len(names))[group]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class smaller than `folds`
        parts = StratifiedGroupKFold(folds).split(labels, labels, renamed)
        return [np.isin(np.arange(len(labels)), held) for _, held in parts]


def inner_folds(labels: Ints, groups: Ints, most: int, seed: int) -> list[Bools]:
    """`deal` into as many folds as these cases can fill, which may be none."""
    folds = min(most, len(np.unique(groups)), np.bincount(labels).max())
    return [held for held in deal(labels, groups, folds, seed) if 0 < held.mean() < 1] if folds > 1 else []


def external_and_inside(cases: Cases, settings: Split) -> tuple[Ints, Ints]:
    """A patient who was seen at an external site has no case inside."""
    external = _at_sites(cases, settings.external, "split.external")
    return np.flatnonzero(external), np.flatnonzero(~np.isin(cases.groups, cases.groups[external]))


def make_folds(cases: Cases, settings: Split, seed: int) -> list[Fold]:
    labels, groups = cases.strata, cases.groups
    external, inside = external_and_inside(cases, settings)
    if settings.test_from:  # an early patient's later cases can be neither tested nor, lying in the future, trained on
        late = _is_late(cases, settings.test_from)
        inside = inside[~(late & np.isin(groups, groups[~late]))[inside]]
    trains = _at_sites(cases, settings.train_sites, "split.train_sites") | (not settings.train_sites)
    _require_classes(cases, inside[trains[inside]], FEWEST_GROUPS, "that may be trained on")

    folds, shared = [], (external, _filmless(cases, settings))
    for repeat in range(settings.repeats):
        for number, held in enumerate(_test_sets(cases, inside, settings, derive_seed(seed, repeat))):
            known = inside[~held & trains[inside]]
            _require_classes(cases, known, 1, f"outside test fold {number}")
            aside = set_aside(labels[known], groups[known], settings.validation, derive_seed(seed, repeat, number))
            if not aside.any() or not held.any():
                raise InputError(f"too few patients to fill fold {number}. Lower 'split.folds' or 'split.holdout'.")
            _require_classes(cases, known[~aside], 1, f"left to train fold {number}")
            folds.append(Fold(repeat, number, known[~aside], known[aside], inside[held], *shared))
    return folds


def fold_on_everyone(folds: list[Fold]) -> Fold:
    """It tests nobody. The first fold's validation patients stay so, and all the others train."""
    first = folds[0]
    return replace(first, train=np.setdiff1d(known_in(folds), first.validation), test=first.test[:0], is_everyone=True)


def thinned(cases: Cases, fold: Fold, share: float, seed: int) -> Fold:
    """The fold with only this share of the patients to learn from, and the same ones to test."""

    def kept(rows: Ints) -> Ints:
        return rows[~set_aside(cases.strata[rows], cases.groups[rows], 1 - share, seed)]

    filmless = np.sort(np.random.default_rng(seed).permutation(fold.filmless)[: round(share * len(fold.filmless))])
    thin = replace(fold, train=kept(fold.train), validation=kept(fold.validation), filmless=filmless)
    _require_classes(cases, thin.train, 1, "left to train")
    return thin


def site_fold(cases: Cases, folds: list[Fold], site: str, validation: float, seed: int) -> Fold:
    """It tests one site, and learns from the patients who were never seen there."""
    known, here, filmless = known_in(folds), (cases.frame["site"] == site).to_numpy(), folds[0].filmless
    inside = np.union1d(known, np.concatenate([fold.test for fold in folds]))
    known = known[~np.isin(cases.groups[known], cases.groups[here])]
    _require_classes(cases, known, FEWEST_GROUPS, "at the other sites")
    aside = set_aside(cases.strata[known], cases.groups[known], validation, seed)
    _require_classes(cases, known[~aside], 1, "left to train")
    if len(filmless):
        groups = cases.filmless["group"]
        filmless = filmless[~groups.isin(groups[cases.filmless["site"] == site]).to_numpy()[filmless]]
    return Fold(0, 0, known[~aside], known[aside], inside[here[inside]], known[:0], filmless)


def _filmless(cases: Cases, settings: Split) -> Ints:
    """The rows without a film that the design lets a model learn from. None is of a patient who has a case."""
    rows = cases.filmless
    if rows.empty:
        return np.empty(0, int)
    external = rows["site"].isin(map(fold_label, settings.external))
    allowed = ~rows["group"].isin(rows["group"][external])
    if settings.train_sites:
        allowed &= rows["site"].isin(map(fold_label, settings.train_sites))
    if settings.test_from:
        allowed &= rows["time"] < np.datetime64(settings.test_from)
    return np.flatnonzero(allowed)


def _test_sets(cases: Cases, rows: Ints, settings: Split, seed: int) -> list[Bools]:
    labels, groups = cases.strata[rows], cases.groups[rows]
    if settings.test_from:
        return [_is_late(cases, settings.test_from)[rows]]
    if settings.holdout:
        return [set_aside(labels, groups, settings.holdout, seed)]
    most = min(np.bincount(labels).max(), len(np.unique(groups)))
    if settings.folds > most:
        raise InputError(f"'split.folds' is {settings.folds}, but these patients fill at most {most}. Lower it.")
    return deal(labels, groups, settings.folds, seed)


def _is_late(cases: Cases, start: date) -> Bools:
    times = cases.frame["time"]
    if times.isna().any():
        raise InputError(
            f"'split.test_from' needs a time for every case, but {times.isna().sum()} of {len(times)} have none. "
            "Name a complete 'time' column in the cohort's description."
        )
    late = (times >= np.datetime64(start)).to_numpy()
    if late.all() or not late.any():
        raise InputError(f"'split.test_from' is {start}, but the cases run from {times.min():%F} to {times.max():%F}.")
    return late


def _at_sites(cases: Cases, sites: list[str], key: str) -> Bools:
    known = sorted(set(cases.frame["site"]) - {""})
    for site in sites:
        if fold_label(site) not in known:
            hint = suggestion(fold_label(site), known) if known else "The cohort's description names no 'site'."
            raise InputError(f"params.yaml: '{key}' lists '{site}', but no case is from that site. {hint}")
    return cases.frame["site"].isin([fold_label(site) for site in sites]).to_numpy()


def _require_classes(cases: Cases, rows: Ints, fewest: int, where: str) -> None:
    counts = {
        leaf: cases.patients(rows[question.labels[rows] == label])
        for question in cases.questions
        for label, leaf in enumerate(question.leaf_names)
    }
    if small := [f"class '{leaf}' has {count}" for leaf, count in counts.items() if count < fewest]:
        raise InputError(
            f"each class needs {fewest} patient(s) {where}, but {', and '.join(small)}. "
            f"Merge such a class with another, or take it out of the target in the cohort's description."
        )


def describe_folds(cases: Cases, folds: list[Fold]) -> FoldSizes:
    parts = ("train", "validation", "test")
    external = folds[0].external
    return FoldSizes(
        external_cases=len(external),
        filmless_rows_for_training=len(folds[0].filmless),
        cases_left_out_as_also_seen_externally=np.isin(cases.groups, cases.groups[external]).sum() - len(external),
        cases_in_no_part_of_the_first_fold=len(cases)
        - sum(len(getattr(folds[0], part)) for part in (*parts, "external")),
        folds={fold.name: {part: len(getattr(fold, part)) for part in parts} for fold in folds},
    )
