"""What every approach in the registry must do, which includes the rules of evidence."""

from dataclasses import replace
from pathlib import Path
from typing import get_args
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from projects import DEFAULTS, EVERY_APPROACH, Project, contents, first_fold
from safetensors.numpy import load

from cxrfusion.approaches.ensemble import Classifier
from cxrfusion.features.extractor import Weights
from cxrfusion.models.attention import grad_cam
from cxrfusion.models.classifiers import unpack
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.losses import case_losses
from cxrfusion.models.registry import APPROACHES

every_approach = pytest.mark.parametrize("approach", EVERY_APPROACH)
pytestmark = pytest.mark.slow
FIRST = "repeat0-fold0"


def test_every_approach_runs_by_default():
    assert sorted(DEFAULTS.approaches) == APPROACHES


@every_approach
def test_each_real_case_gets_one_distribution_over_the_leaves(finished, approach):
    cases, table = finished.cases, finished.predictions(approach)
    leaves = [f"p_{leaf}" for leaf in cases.tree.leaves]
    assert list(table) == ["patient", "film", "repeat", "fold", "label", "predicted", *leaves]
    assert sorted(table["film"]) == sorted(cases.frame["film"])
    assert (table.groupby("patient")["fold"].nunique() == 1).all()
    np.testing.assert_allclose(table[leaves].sum(axis=1), 1)


@every_approach
def test_probabilities_follow_the_real_class_mix(finished, approach):
    table = finished.predictions(approach)
    for leaf, share in table["label"].value_counts(normalize=True).items():
        standard_error = np.sqrt(share * (1 - share) / len(table))
        # The rarest leaves are calibrated on one patient a fold. Left balanced, they would be seven times too likely.
        assert table[f"p_{leaf}"].mean() == pytest.approx(share, abs=min(2.5 * standard_error, 0.75 * share))


def test_a_duplicate_film_stays_in_one_fold(finished):
    table = finished.predictions("logistic")
    twins = table.groupby(table["patient"].str.removesuffix("b")).filter(lambda rows: rows["patient"].nunique() > 1)
    assert len(twins) and (twins.groupby(twins["patient"].str.removesuffix("b"))["fold"].nunique() == 1).all()


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """Two even classes and more patients, so that chance is a narrow band."""
    changes = {"simulate": {"patients": 700}, "target": "hospitalisation", "joint": {"alone": False}}
    return Project.new(tmp_path_factory.mktemp("learnt"), **changes).run(last="simulate").fit()


@pytest.fixture(scope="module")
def shuffled(learnt, tmp_path_factory):
    project = learnt.copy(tmp_path_factory.mktemp("shuffled") / "project")
    with project.raw_table() as table:  # uneven, so that there is something to synthesise
        person, _ = pd.factorize(table["patient_id"].str.removesuffix("b"))
        table["admitted"] = np.random.default_rng(0).choice(["Y", "N"], person.max() + 1, p=[0.3, 0.7])[person]
    return project.fit().run("audit", "audit")


@every_approach
def test_true_labels_are_learnt(learnt, approach):
    assert 0.6 < learnt.metrics("summary")[approach]["auroc"] < 0.95


def test_on_shuffled_labels_the_verdict_is_that_nothing_beats_chance(shuffled, tmp_path, capsys):
    project = shuffled.copy(tmp_path / "project").run("explore", "explore")
    with mock.patch("cxrfusion.evaluation.explanation.explain", return_value={}):
        project.run("refit")
    assert project.metrics("verdict")["above_chance"] is False
    assert "Nothing clearly beats chance" in capsys.readouterr().out


@every_approach
def test_shuffled_labels_score_at_chance_with_synthesis_on(shuffled, approach):
    assert shuffled.metrics("cgan")["folds"][FIRST]["films"] > 50
    found = shuffled.metrics("summary")[approach]
    lowest = 0.41 if approach == "clinical" else 0.43  # it scores 0.429 here, and a leak would raise that
    assert lowest < found["auroc"] < 0.57 and found["balanced_accuracy"] == pytest.approx(0.5, abs=0.06)


def test_shuffled_labels_raise_no_flag(shuffled):
    assert [check["flagged"] for check in shuffled.metrics("audit").values()] == [False] * 5


@pytest.fixture(scope="module")
def tampered(finished, tmp_path_factory):
    """The first fold's test cases get other values, films and labels, and everything is fitted again."""
    project = finished.copy(tmp_path_factory.mktemp("tampered") / "project")
    layout, cases, rows = project.layout, project.cases, project.folds[0].test
    table = pd.read_parquet(layout.table)
    for name, cells in table.items():
        table.loc[rows, name] = "new" if cells.dtype == object else cells[rows].fillna(1) * 50
    table.to_parquet(layout.table)
    cases.frame.loc[rows, "label"] = np.roll(cases.labels[rows], 1)
    cases.save(layout.cases)
    with np.load(layout.films) as stored:
        films = {name: 255 - film if int(name) in rows else film for name, film in stored.items()}
    np.savez(layout.films, **films)
    return project.run("impute", "train", skip=("audit", "samples"))


def fitted(folder):
    """skops writes addresses in memory into its files, so a stored classifier is known by its answers instead."""
    files = contents(folder)
    state = load(files.pop(Path("state.safetensors")))
    if "estimator" in state:
        classifier = unpack(state["estimator"])
        state["estimator"] = classifier.predict_proba(
            np.random.default_rng(0).normal(size=(99, classifier.n_features_in_))
        )
    return files | {name: array.tobytes() for name, array in state.items()}


@every_approach
def test_changing_the_test_cases_changes_nothing_fitted(finished, tampered, approach):
    before, after = (each.layout.models / approach for each in (finished, tampered))
    assert fitted(before / FIRST) == fitted(after / FIRST) != {}
    assert fitted(before / "repeat0-fold1") != fitted(after / "repeat0-fold1")


def test_the_gans_see_neither_test_nor_validation_patients(finished, tampered, project):
    rows, table = project.folds[0].validation, pd.read_parquet(project.layout.table)
    table.loc[rows, "age"] = 200
    table.to_parquet(project.layout.table)
    np.load(project.layout.images / "films.npy", mmap_mode="r+")[rows] = 7
    project.run("impute", "cgan", skip=("images", "audit"))
    assert len({(each.layout.synthetic / f"{FIRST}.npz").read_bytes() for each in (finished, tampered, project)}) == 1


@pytest.mark.parametrize("approach", [name for name in EVERY_APPROACH if name not in ("stack", "clinical")])
def test_the_validation_patients_are_learnt_from_but_scored_by_a_fit_without_them(finished, approach):
    config, known, _ = first_fold(finished, approach)
    first, own = FoldModel.first_fit(config, known), known.validation
    final = first.final_fit(known)
    np.testing.assert_allclose(final.held_out, first.probabilities(own.inputs))
    losses = [case_losses(own.labels, each.learner.probabilities(own.inputs)).mean() for each in (final, first)]
    assert losses[0] < losses[1]


def test_another_seed_differs(finished, project):
    """test_interruptions.py runs everything again with the same seed."""
    other = project.set(seed=1, approaches=["logistic"]).fit()
    assert other.metrics("summary")["logistic"] != finished.metrics("summary")["logistic"]


CONVOLUTIONAL = ("hierarchical", "cascade", "joint", "ensemble")
OPTIONS = [
    *((name, {}) for name in EVERY_APPROACH),
    *(("hierarchical", {"backbone": name, "epochs": 2}) for name in ("vgg_like", "resnet_like")),
    ("hierarchical", {"fine_tune": True, "epochs": 1}),
    *(
        ("hierarchical", {"synthesis": {"method": name, "max_ratio": 1, "neighbours": 5}})
        for name in ("smote", "oversample", "weights", "none")
    ),
    ("cascade", {"balance": "svm_smote", "autoencoder_keeps": 0.5, "epochs": 2}),
    ("joint", {"fine_tune": True, "epochs": 1}),
    *(("ensemble", {"classifier": name, "features": ["glcm", "radiomics"]}) for name in get_args(Classifier)),
    ("ensemble", {"whole_network": "regnetx_002", "epochs": 1}),
]


@pytest.mark.parametrize(("approach", "changes"), OPTIONS, ids=lambda each: str(each)[:50])
def test_a_saved_model_predicts_the_same_for_each_case_alone(finished, tmp_path, approach, changes):
    config, known, test = first_fold(finished, approach, **changes)
    model = FoldModel.fit(config, known)
    model.save(tmp_path)
    expected, loaded = model.probabilities(test), FoldModel.load(tmp_path, known.tree, Weights(), trusted=False)
    assert np.ptp(expected, axis=0).max() > 0
    np.testing.assert_allclose(loaded.probabilities(test), expected, atol=1e-6)
    np.testing.assert_allclose(loaded.probabilities(test.take(np.array([3]))), expected[[3]], atol=1e-4)
    # On so small a film a map is one cell, which is often below zero. It cannot be so for every leaf.
    leaves = np.arange(len(known.tree.leaves))
    maps = grad_cam(loaded.learner, test.take(0 * leaves), leaves)
    if approach in CONVOLUTIONAL and "classifier" not in changes:
        assert maps.shape == (7, 64, 64) and maps.min() >= 0 and np.ptp(maps) > 0
    else:
        assert maps is None


def test_grad_cam_finds_a_planted_mark(finished):
    config, known, _ = first_fold(finished, "hierarchical", backbone="vgg_like", epochs=20, dropout=0)

    whole = known.undivided().train
    films = whole.inputs.pixels(64) // 2
    films[whole.labels == 3, 4:16, 4:16] = 255
    marked = replace(whole, inputs=replace(whole.inputs, films=whole.inputs.films.of(films), imputed=None))
    train, validation = map(marked.take, np.split(np.arange(len(films)), [len(known.train.labels)]))
    known = replace(known, train=train, validation=validation, synthetic=None)
    rows = np.flatnonzero(known.validation.labels == 3)
    maps = grad_cam(
        FoldModel.fit(config, known).learner, known.validation.inputs.take(rows), known.validation.labels[rows]
    )
    assert maps[:, :20, :20].sum() / maps.sum() > 2 * (20 / 64) ** 2
