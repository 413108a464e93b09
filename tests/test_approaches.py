"""What is particular to an approach, and the pipeline under other settings than the defaults."""

import contextlib
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from projects import TINY, Project, first_fold
from scipy.special import softmax

from cxrfusion.approaches.ensemble.reduction import select_radiomics
from cxrfusion.approaches.hierarchical.learner import loss_weights
from cxrfusion.approaches.risk.learner import sweep_sizes
from cxrfusion.cli import main
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.features.block import LastBlock
from cxrfusion.features.extractor import Weights
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.training import Examples, cross_entropy, fit_network
from cxrfusion.pipeline.parameters import Schedule

TREE = LabelTree.of([["normal"], ["ill", "bacterial"], ["ill", "viral", "covid"], ["ill", "viral", "flu"]])


def test_a_top_down_call_can_differ_from_the_likeliest_leaf():
    given, even = np.array([[0.4, 0.25, 0.2, 0.15]]), np.full(4, 0.25)
    assert TREE.call(given, even, "likeliest", top_down=False) == 0
    assert TREE.call(given, even, "likeliest", top_down=True) == 2
    assert TREE.call(given, np.array([0.4, 0.3, 0.28, 0.02]), "balanced", top_down=False) == 3


def test_an_error_at_the_top_is_carried_down():
    given = TREE.leaf_probabilities([np.array([[0.6, 0.4]]), np.array([[0.0, 1.0]]), np.array([[1.0, 0.0]])])
    assert given.tolist() == [[0.6, 0, 0.4, 0]] and TREE.call(given, given, "likeliest", top_down=True) == 0


def test_loss_weights_shift_down_the_tree():
    assert loss_weights(0, 0.9) == {0: 1}
    assert loss_weights(1, 0.9) == pytest.approx({0: 0.1, 1: 0.9})
    assert loss_weights(2, 0.9) == pytest.approx({0: 0.05, 1: 0.05, 2: 0.9})


def test_the_sweep_steps_or_doubles_and_ends_on_all_columns():
    assert (sweep_sizes(70, 20), sweep_sizes(200, None), sweep_sizes(7, None)) == (
        [20, 40, 60, 70],
        [20, 40, 80, 200],
        [7],
    )


def test_calibration_undoes_rebalancing_and_overconfidence():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(6000, 3))
    true = softmax(scores + np.log([0.8, 0.15, 0.05]), axis=1)
    labels = (true.cumsum(1) < rng.random((6000, 1))).sum(1)
    distorted = softmax(2 * scores, axis=1)
    calibration = Calibration.fit(distorted, labels, np.bincount(labels) / 6000)
    assert calibration.slope == pytest.approx(0.5, abs=0.04)
    assert np.abs(calibration.apply(distorted) - true).mean() < 0.01


def test_without_films_the_film_approaches_are_skipped_with_the_reason(project):
    summary = project.set(modalities=["table"]).run(skip=("simulate", "explore", "images", "audit")).metrics("summary")
    assert [name for name in summary if "skipped" in summary[name]] == ["cascade", "ensemble"]
    assert "needs films" in summary["cascade"]["skipped"] and summary["risk"]["auroc"] > 0.6


def test_films_alone_never_see_the_table(project, tmp_path):
    first = (
        project.set(modalities=["image"], approaches=["hierarchical", "risk", "joint", "logistic"])
        .fit()
        .metrics("summary")
    )
    with project.raw_table() as table:
        table["age"], table["lab_crp"] = "50", table["lab_wbc"]
    assert project.fit().metrics("summary") == first


@pytest.mark.slow
def test_the_risk_papers_protocol_on_death_with_an_external_site(tmp_path):
    split = {"holdout": 0.2, "repeats": 3, "external": ["south"]}
    project = Project.new(
        tmp_path, simulate={"patients": 400}, target="death", approaches=["risk"], split=split, risk={"alone": True}
    ).run()
    found = project.metrics("details")["risk"]
    assert len(found["folds"]) == 3 and set(found["variants"]) == {"image alone", "table alone"}
    assert set(found["died_spread_over_repeats"]) == {
        "accuracy",
        "sensitivity",
        "specificity",
        "precision",
        "f1",
        "mcc",
        "auroc",
    }
    assert found["external"]["cases"] == project.metrics("split")["external_cases"] > 0
    assert (project.root / "data/report/figures/decision_curve.svg").is_file()


def test_random_search_keeps_what_the_validation_patients_prefer(project):
    tuning = {"trials": 2, "space": {"joint": {"learning_rate": [1e-9, 0.001], "dropout": [0.2], "weight_decay": [0]}}}
    project.set(
        approaches=["joint"], joint={"learning_rate": 1e-9, "alone": False}, modalities=["table"], tuning=tuning
    )
    chosen = project.set(joint={"clinical_epochs": 80}).fit().metrics("details")["joint"]["chosen"]
    assert [each["tuned"] for each in chosen.values()] == [{"learning_rate": 0.001}] * 2


@pytest.mark.slow
def test_the_paper_preset_keeps_the_comments_and_runs_with_every_comparator(tmp_path):
    project = Project.new(tmp_path)
    with contextlib.chdir(project.root):
        main(["preset", "paper"])
    assert project.parameters.cgan.size == 500 and "b7" in project.parameters.sections["joint"]["backbone"]
    assert "# reads cohorts/NAME.yaml" in (project.root / "params.yaml").read_text()
    project.set(**TINY).set(
        approaches=["hierarchical", "risk", "cascade", "joint", "ensemble"],
        target="hospitalisation",
        simulate={"patients": 70},
        split={"holdout": 0.3},
        ctgan={"pac": 2},
        cgan={"width": 4},
        hierarchical={"epochs": 1},
        risk={"step": 100},
        cascade={"epochs": 1},
        joint={"epochs": 1},
        ensemble={"epochs": 1, "descriptor_size": 32, "fine_tuning": {"epochs": 1}},
    )
    found = project.run(last="simulate").fit().metrics("details")
    assert project.parameters.model.fine_tune and project.parameters.impute.replace_outliers
    variants = found["ensemble"]["variants"]
    assert len(variants) == 9 * 11 + 2 and {"svm on gist", "fine-tuned resnet"} <= variants.keys()
    areas = [each["auroc"] for each in variants.values()]
    assert len(set(areas)) > 20 and 0 <= min(areas) < 0.7 < max(areas) <= 1


@pytest.mark.slow
def test_the_networks_import_without_the_pipelines_other_libraries():
    modules = [
        "approaches.hierarchical.learner",
        "approaches.cascade.learner",
        "approaches.joint.learner",
        "synthesis.cgan",
        "features.embed",
    ]
    blocked = "import sys; sys.modules.update(dict.fromkeys(['dvc', 'ctgan', 'xgboost', 'pydicom']));"
    done = subprocess.run(
        [sys.executable, "-c", blocked + ";".join(f"import cxrfusion.{each}" for each in modules)],
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("approach", ["hierarchical", "joint"])
def test_the_last_block_is_trained_unless_it_is_switched_off(project, approach, monkeypatch):
    monkeypatch.setattr("cxrfusion.models.training._best_length", lambda curve: len(curve.validation))  # keeps all
    config, known, _ = first_fold(project, approach)
    learner = FoldModel.fit(config, known).learner
    assert all((curve.start is not None) == ("block" in name) for name, curve in learner.record.loss.items())
    state = learner.state()
    (trunk,) = config.trunks.values()
    start = LastBlock(trunk, 32, Weights()).state_dict()["trained.0"].numpy()
    (trained,) = (each for name, each in state.items() if name.endswith("trained.0"))
    assert 0 < np.abs(trained - start).max() < 0.01
    project.set(approaches=[approach], **{approach: {"block_epochs": 0}}).run(last="plan").run("features", "features")
    assert not any("trained" in name for name in FoldModel.fit(*first_fold(project, approach)[:2]).learner.state())


def test_radiomic_features_go_if_they_say_nothing_or_nothing_new():
    rng, labels = np.random.default_rng(1), np.arange(200) % 2
    strong, weak = rng.normal([[2], [0.7]] * labels)
    features = np.column_stack([np.ones(200), weak, strong + 0.3 * rng.normal(size=200), strong, np.arange(200) // 2])
    assert select_radiomics(features, labels, 0.9).tolist() == [3, 1]


def test_a_second_fit_is_scaled_to_agree_with_the_first_or_else_keeps_its_calibration():
    scores, first = np.random.default_rng(0).normal(size=(500, 3)), Calibration(slope=2, offsets=[0, 1, -1])
    wanted, sharper = first.apply(softmax(scores, axis=1)), softmax(2 * scores + [1, 0, 0], axis=1)
    np.testing.assert_allclose(first.matching(sharper, wanted).apply(sharper), wanted, atol=0.01)
    exact = np.eye(3)[scores.argmax(1)]
    kept = first.matching(exact, first.apply(exact))
    assert [kept.slope, *kept.offsets] == pytest.approx([2, 0, 1, -1], abs=0.01)


def test_a_fit_without_validation_cases_repeats_an_earlier_ones_best_epochs():
    rng = np.random.default_rng(0)
    train, validation = (Examples([np.float32(rng.normal(size=(40, 30)))], rng.integers(0, 2, 40)) for _ in range(2))
    schedule = Schedule(epochs=50, batch_size=8, learning_rate=0.01, weight_decay=0, scheduler_patience=1, patience=5)

    def fitted(held, earlier):
        torch.manual_seed(0)
        network = torch.nn.Linear(30, 2)
        curve = fit_network(
            network, train, held, lambda labels: cross_entropy(labels, 2, False), schedule, earlier=earlier
        )
        return network.weight.detach(), curve

    weights, curve = fitted(validation, None)
    assert len(curve.validation) < 50 and torch.equal(fitted(validation.where([]), curve)[0], weights)


@pytest.mark.parametrize(("rate", "stays"), [(100, True), (0.01, False)])
def test_a_network_that_has_learnt_keeps_further_epochs_only_if_they_help(rate, stays):
    values = np.float32(np.random.default_rng(0).normal(size=(400, 30)))
    cases = Examples([values], 1 * (values[:, 0] + values[:, 1] * values[:, 2] > 0))
    train, validation = cases.where(slice(300)), cases.where(slice(300, None))
    schedule = Schedule(epochs=2, batch_size=8, learning_rate=rate, weight_decay=0, scheduler_patience=1, patience=5)
    curve = None
    for held in (validation, validation.where([])):
        torch.manual_seed(0)
        network = torch.nn.Linear(30, 2)
        before = network.weight.detach().clone()
        loss_for = partial(cross_entropy, size=2, balanced=False)
        curve = fit_network(network, train, held, loss_for, schedule, earlier=curve, has_learnt=True)
        assert torch.equal(network.weight, before) == stays


def test_a_second_fit_that_alone_learns_by_heart_is_not_used(finished):
    config, known, _ = first_fold(finished, "forest", settings={"n_estimators": 20, "max_depth": 2})
    by_heart = FoldModel.fit(config.changed(settings={"n_estimators": 20, "bootstrap": False}), known).learner
    first = FoldModel.first_fit(config, known)
    first.learner.on_whole_fold = lambda _: by_heart
    assert first.final_fit(known) is first and first.learner.record.chosen == {"first_fit_kept": True}
