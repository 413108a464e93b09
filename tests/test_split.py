from datetime import date

import numpy as np
import pandas as pd
import pytest
from exports import made_cases
from hypothesis import given
from hypothesis import strategies as st
from projects import DEFAULTS

from cxrfusion import InputError
from cxrfusion.prepare.split import make_folds


def folds_of(cases, seed=0, **changes):
    return make_folds(cases, DEFAULTS.split.model_copy(update=changes), seed)


def assert_groups_are_whole(cases, fold):
    parts = [set(cases.groups[rows]) for rows in (fold.train, fold.validation, fold.test, fold.external)]
    assert sum(map(len, parts)) == len(set().union(*parts))


@given(st.lists(st.integers(5, 40), min_size=2, max_size=5), st.integers(2, 5), st.integers(0, 999))
def test_no_group_crosses_folds_and_every_case_is_tested_once(sizes, count, seed):
    rng = np.random.default_rng(seed)
    label_of = np.repeat(np.arange(len(sizes)), sizes)
    groups = rng.permutation(np.repeat(np.arange(len(label_of)), rng.integers(1, 4, len(label_of))))
    cases = made_cases(label_of[groups], groups)
    folds = folds_of(cases, seed, folds=count)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(cases)))
    for fold in folds:
        assert_groups_are_whole(cases, fold)
        assert len(fold.known) + len(fold.test) == len(cases)
        assert set(cases.labels[fold.train]) == set(cases.labels)


def test_classes_are_spread_evenly_and_repeats_differ():
    cases = made_cases([0] * 190 + [1] * 10)
    folds = folds_of(cases, repeats=2)
    assert [cases.labels[fold.test].sum() for fold in folds] == [2] * 10
    assert set(folds[0].test) != set(folds[5].test)


def test_a_holdout_takes_its_fraction_of_each_class():
    cases = made_cases([0] * 150 + [1] * 50)
    (fold,) = folds_of(cases, holdout=0.3)
    assert np.bincount(cases.labels[fold.test]).tolist() == [45, 15]


def test_an_external_site_and_its_patients_are_fitted_on_nowhere():
    cases = made_cases([0, 1] * 50, np.r_[0:99, 1], site=["a"] * 80 + ["b"] * 20)
    for fold in folds_of(cases, external=["B"]):
        assert fold.external.tolist() == list(range(80, 100)) and 1 not in np.r_[fold.known, fold.test]
        assert_groups_are_whole(cases, fold)


def test_choosing_the_training_sites_keeps_the_test_folds():
    cases = made_cases([0, 1] * 50, site=["a"] * 60 + ["b"] * 40)
    for fewer, whole in zip(folds_of(cases, train_sites=["a"]), folds_of(cases), strict=True):
        assert fewer.known.max() < 60 and fewer.test.tolist() == whole.test.tolist()


def test_a_split_by_time_trains_on_the_past_and_tests_new_patients():
    cases = made_cases([0, 1] * 50, np.r_[0:99, 1], time=pd.date_range("2020-01-01", periods=100))
    (fold,) = folds_of(cases, test_from=date(2020, 3, 21))
    assert sorted(fold.known) == list(range(80)) and fold.test.tolist() == list(range(80, 99))


@pytest.mark.parametrize("count", [1, 2])
def test_a_class_of_one_or_two_patients_is_named(count):
    with pytest.raises(InputError, match=f"class 'leaf2' has {count}"):
        folds_of(made_cases([0, 1] * 30 + [2] * count))


def test_an_unknown_site_is_named():
    with pytest.raises(InputError, match="'split.external' lists 'nort'.*'north'"):
        folds_of(made_cases([0, 1] * 30, site="north"), external=["nort"])
