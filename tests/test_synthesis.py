import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import DEFAULTS

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.cgan import FilmGan
from cxrfusion.synthesis.copies import copy_check
from cxrfusion.synthesis.ctgan import synthetic_rows
from cxrfusion.synthesis.resample import smote

TREE = LabelTree.of([["normal"], ["ill", "bacterial"], ["ill", "viral", "covid"], ["ill", "viral", "flu"]])
COUNTS = st.lists(st.integers(1, 200), min_size=4, max_size=4)


@given(COUNTS)
def test_without_a_cap_every_decision_is_balanced(counts):
    total = counts + TREE.counts(labels_to_add(TREE, np.repeat(range(4), counts), None))
    assert all(np.ptp(decision.branch_sums(total)) == 0 for decision in TREE.decisions)


@given(COUNTS, st.floats(0.05, 3))
def test_a_cap_is_kept(counts, ratio):
    assert len(labels_to_add(TREE, np.repeat(range(4), counts), ratio)) <= ratio * sum(counts)


@pytest.mark.slow
def test_ctgan_rows_follow_their_leaf_and_stay_in_range():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [200, 60, 1])
    rows = np.column_stack(
        [rng.normal(10 * labels, 2), rng.random(261) < 0.1 + 0.8 * (labels == 1), rng.integers(0, 4, 261)]
    ).astype(np.float32)
    wanted = np.repeat([0, 1, 2], 200)
    made = synthetic_rows(rows, labels, [0, 2, 4], wanted, DEFAULTS.ctgan, 0)
    for label in (0, 1):
        assert made[wanted == label, 0].mean() == pytest.approx(10 * label, abs=1.5)
        assert made[wanted == label, 1].mean() == pytest.approx(0.1 + 0.8 * label, abs=0.15)
    assert (made >= rows.min(0)).all() and (made <= rows.max(0)).all() and set(made[:, 2]) == {0, 1, 2, 3}


@pytest.mark.slow
def test_cgan_films_follow_their_leaf():
    labels = np.repeat([0, 1], 40)
    films = np.random.default_rng(0).integers(60, 90, (80, 40, 40), dtype=np.uint8)
    films[labels == 1, :20] += 120
    settings = DEFAULTS.cgan.model_copy(update={"size": 40, "steps": 120})
    drawn = FilmGan(films, np.empty((80, 0)), labels, settings, 0).draw(np.empty((80, 0)), labels)
    assert drawn.shape == films.shape and drawn[40:, :16].mean() - drawn[:40, :16].mean() > 70


@pytest.mark.parametrize("svm", [False, True])
def test_smote_copes_with_tiny_classes_and_keeps_films_and_rows_together(svm):
    labels = np.array([0] * 20 + [1, 1, 2])
    rows = np.float32([*range(20), 100, 120, 200])[:, None]
    films = np.ones((23, 4, 4), np.uint8) * np.uint8(rows[:, :, None])
    made_films, made_rows = smote([films, rows], labels, np.array([1] * 10 + [2] * 3), 5, 0, svm)
    assert made_films.dtype == np.uint8 and np.abs(made_films[:, 0, 0] - made_rows[:, 0]).max() <= 0.5
    assert (
        len(np.unique(made_rows[:10])) > 2
        and np.abs(made_rows[:10] - 110).max() <= 30
        and (made_rows[10:] == 200).all()
    )


def test_copies_are_told_from_new_cases():
    train, unseen, new = np.random.default_rng(0).normal(size=(3, 100, 20))
    assert copy_check(np.vstack([new, train[:7] + 0.01]), train, unseen)["copies"] == 7
