import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import DEFAULTS

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.extract import extract
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.features.weights import pin
from cxrfusion.prepare.films import Films
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.cgan import FilmGan
from cxrfusion.synthesis.copies import copy_check
from cxrfusion.synthesis.copula import sketch_rows
from cxrfusion.synthesis.ctgan import synthetic_rows
from cxrfusion.synthesis.measures import ON_FILMS, agreement, kernel_distance, utility
from cxrfusion.synthesis.paper_cgan import PaperGan
from cxrfusion.synthesis.resample import smote
from cxrfusion.synthesis.sketches import Sketcher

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
@pytest.mark.parametrize("changes", [{}, {"generator": "paper", "steps": 400, "learning_rate": 0.002}])
def test_ctgan_rows_follow_their_leaf_and_stay_in_range(changes):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [200, 60, 1])
    rows = np.column_stack(
        [rng.normal(10 * labels, 2), rng.random(261) < 0.1 + 0.8 * (labels == 1), rng.integers(0, 4, 261)]
    ).astype(np.float32)
    wanted = np.repeat([0, 1, 2], 200)
    made = synthetic_rows(rows, labels, [0, 2, 4], wanted, DEFAULTS.ctgan.model_copy(update=changes), 0)
    for label in (0, 1):
        assert made[wanted == label, 0].mean() == pytest.approx(10 * label, abs=1.5)
        assert made[wanted == label, 1].mean() == pytest.approx(0.1 + 0.8 * label, abs=0.15)
    assert (made >= rows.min(0)).all() and (made <= rows.max(0)).all() and set(made[:, 2]) == {0, 1, 2, 3}


@pytest.mark.slow
def test_ctgan_rows_keep_how_columns_go_together_within_a_leaf():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 200)
    first = rng.normal(size=400)
    rows = np.float32([first, first * (2 * labels - 1) + 0.3 * rng.normal(size=400), rng.poisson(2, 400)]).T
    made = synthetic_rows(rows, labels, [0, 0, 0], labels, DEFAULTS.ctgan, 0)
    assert np.corrcoef(made[:200].T)[0, 1] < -0.75 and np.corrcoef(made[200:].T)[0, 1] > 0.75
    assert (made[:, 2] == made[:, 2].round()).all()


def marked_films(count=120):
    """The top of a film shows its leaf, and the bottom its row's one number."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 2
    films, rows = rng.uniform(60, 90, (count, 40, 40)), rng.normal(size=(count, 1))
    films[labels == 1, :20] += 120
    films[:, 20:] += 50 + 25 * rows[..., None]
    return np.uint8(films.clip(0, 255)), rows, labels


@pytest.mark.slow
def test_the_papers_cgan_draws_films_that_follow_their_leaf():
    films, rows, labels = marked_films()
    settings = DEFAULTS.cgan.model_copy(update={"size": 40, "steps": 120, "learning_rate": 0.003})
    drawn = PaperGan(films, rows, labels, settings, 0).draw(rows, labels)
    assert drawn.shape == films.shape and drawn[1::2, :16].mean() - drawn[::2, :16].mean() > 70


def test_a_sketch_follows_its_leaf_and_its_row():
    films, rows, labels = marked_films()
    asked = np.linspace(-1.5, 1.5, len(rows))[:, None]
    drawn = 255 * Sketcher(films, rows, labels, np.arange(len(rows)), 24, 0).draw(asked, labels)
    assert drawn[1::2, :20].mean() - drawn[::2, :20].mean() == pytest.approx(120, abs=5)
    assert np.polyfit(asked[:, 0], drawn[:, 20:].mean((1, 2)), 1)[0] == pytest.approx(25, abs=4)


@pytest.mark.parametrize("films_of_hers", [1, 30])
def test_no_sketch_is_a_copy_even_of_a_leafs_only_patient(films_of_hers):
    rng = np.random.default_rng(0)
    films = rng.integers(90, 160, (200, 16, 16), np.uint8)
    films[:films_of_hers] = films[0]
    labels, groups = 1 * (np.arange(150) < films_of_hers), np.arange(150).clip(films_of_hers - 1)
    drawn = Sketcher(films[:150], np.empty((150, 0)), labels, groups, 24, 0).draw(np.empty((99, 0)), np.ones(99, int))
    assert (
        copy_check(*(each.reshape(len(each), -1) for each in (drawn, films[:150] / 255, films[150:] / 255)))["copies"]
        == 0
    )


@pytest.mark.slow
def test_retouching_brings_sketches_nearer_to_real_films():
    real, rows, labels = marked_films()
    judge = Extractor(trunk=pin("resnet10t", Weights(pretrained=False)), size=40)
    features = extract(judge, Films.of(real), Weights())
    grainy = np.uint8(np.random.default_rng(1).normal(real, 25).clip(0, 255))
    sketcher = Sketcher(grainy, rows, labels, np.arange(len(rows)), 24, 0)
    gan = FilmGan(sketcher, 2, DEFAULTS.cgan, 0)

    def distance():
        return kernel_distance(extract(judge, Films.of(gan.draw(rows, labels)), Weights()), features)

    before = distance()
    gan.fit(features, rows, labels, judge, Weights())
    assert distance() < before / 3


def test_kid_is_the_unbiased_estimate():
    # With one feature the kernel is (xy + 1)^3: 1 within the first, 27 within the second, and (1 + 1 + 8 + 27) / 4.
    assert kernel_distance(np.array([[0], [1]]), np.array([[1], [2]])) == pytest.approx(1 + 27 - 2 * 37 / 4)


def test_utility_and_agreement_tell_faithful_cases_from_shuffled_ones():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    rows = rng.normal(size=(3, 300, 2))
    real, faithful, unseen = np.dstack([rows + rng.normal(size=rows.shape), rng.normal(labels, 0.5, (3, 300))])
    good, bad = (
        utility(ON_FILMS, each, real, labels, unseen, labels) for each in (faithful, rng.permutation(faithful))
    )
    assert good.synthetic_only == pytest.approx(good.real_only, abs=0.02) and bad.synthetic_only < good.real_only - 0.1
    assert utility(ON_FILMS, real, real, labels, unseen, 0 * labels).undefined
    strangers = np.roll(faithful, 3, axis=0)  # of the same leaf
    shares = agreement(real, rows[0], labels, [faithful, strangers], rows[1], labels)
    assert shares[0] > 0.7 and shares[1] == pytest.approx(0.5, abs=0.06)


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


def test_a_row_that_strangers_have_too_is_no_copy():
    train, unseen, new = np.random.default_rng(0).integers(0, 20, (3, 200, 2)).astype(float)
    assert copy_check(new, train, unseen)["copies"] == 0 and copy_check(train, train, unseen)["copies"] > 60


def test_a_sketchs_category_follows_its_leaf_whatever_the_levels_order():
    labels = np.repeat([0, 1], [400, 100])
    rows = np.float32([np.where(labels, np.arange(500) % 2 * 2, 1), np.arange(500)]).T
    made = sketch_rows(rows, labels, [3, 0], np.ones(500, int), np.random.default_rng(0))
    assert np.bincount(made[:, 0].astype(int)) / 500 == pytest.approx([0.49, 0.02, 0.49], abs=0.05)


@pytest.mark.slow
def test_kid_is_null_with_an_untrained_judge(finished):
    folds = finished.metrics("cgan")["folds"].values()
    assert {(fold["kid"], *fold["undefined"]) for fold in folds} == {(None, "kid")}
