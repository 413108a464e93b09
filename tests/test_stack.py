"""What is particular to stack. The contract suite covers the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from exports import chest, dicom, ingested
from projects import DEFAULTS, Project
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut
from test_contract import first_fold

from cxrfusion import InputError, predict
from cxrfusion.approaches.stack import ridge
from cxrfusion.approaches.stack.blend import fit_blend, fit_slope
from cxrfusion.approaches.stack.forest import Forest
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.evaluation.metrics import auroc
from cxrfusion.features.extract import extract
from cxrfusion.features.extractor import ZONES, Extractor, Weights, trunk_name
from cxrfusion.features.weights import pin, weights_stamp
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs, KnownCases, Labelled
from cxrfusion.models.reasons import reasons
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.split import make_folds

pytestmark = pytest.mark.slow
FILMS = Films.of(np.uint8([chest(seed) * 255 for seed in range(3)]))


@pytest.mark.parametrize("width", [5, 200])
def test_the_closed_form_is_a_refit_without_each_patient(width):
    rng = np.random.default_rng(0)
    values, targets, groups = (
        np.float32(rng.normal(size=(60, width))),
        rng.normal(size=(60, 3)),
        rng.integers(0, 25, 60),
    )
    weights, held_out = ridge.fit_part(values, targets, groups, [0.5])
    np.testing.assert_allclose(weights, Ridge(0.5 * width).fit(values, targets).coef_.T, atol=1e-3)
    for others, own in LeaveOneGroupOut().split(values, groups=groups):
        expected = Ridge(0.5 * width).fit(values[others], targets[others]).predict(values[own]) - targets[others].mean(
            0
        )
        np.testing.assert_allclose(held_out[own], expected, atol=2e-3)


@pytest.mark.parametrize("at_once", [4096, 150])
@pytest.mark.parametrize("penalty", [0.5, 1e4])
def test_held_out_scores_carry_no_trace_of_a_patients_own_label(monkeypatch, at_once, penalty):
    """Each patient has three near copies of one row, so a fit that saw any of them would know her label."""
    monkeypatch.setattr(ridge, "MOST_AT_ONCE", at_once)
    groups, areas = np.repeat(np.arange(120), 3), []
    for rng in map(np.random.default_rng, range(25)):
        labels = rng.integers(0, 2, 120)[groups]
        matrix = rng.normal(size=(120, 900))[groups] + 0.1 * rng.normal(size=(360, 900))
        model, held_out = ridge.fit_ridge(matrix, np.eye(2)[labels], groups, [penalty], 0)
        areas.append([auroc(labels == 1, each[:, 1]) for each in (model.scores(matrix), held_out)])
    seen, unseen = np.mean(areas, axis=0)
    assert seen > 0.95 and unseen == pytest.approx(0.5, abs=0.04)


def test_weights_are_equal_with_few_patients_and_follow_the_evidence_with_many():
    rng, shares = np.random.default_rng(0), np.array([0.5, 0.5])

    def weights(count):
        labels = rng.integers(0, 2, count)
        useful = 2 * (2 * labels - 1 + rng.normal(size=count))
        evidence = np.array([useful, rng.normal(size=count), -useful])[..., None] * [-0.5, 0.5]
        return labels, evidence, fit_blend(evidence, labels, np.ones(count), shares, np.full(3, 1 / 3)).weights

    assert weights(6)[2] == pytest.approx(1 / 3, abs=0.1)
    labels, evidence, many = weights(20_000)
    assert many[0] > 0.5 and many[1] < 0.05 and many.min() >= 0
    assert [fit_slope(each, labels, np.ones(20_000), shares) for each in evidence] == pytest.approx([1, 0, 0], abs=0.05)


@pytest.fixture(scope="module")
def larger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    return (
        Project.new(folder, simulate={"patients": 900}, approaches=["stack"], stack={"size": 64})
        .run(last="simulate")
        .fit()
    )


def test_two_modalities_beat_either_alone_and_each_part_is_accounted_for(larger):
    found = larger.metrics("details")["stack"]["contributions"]
    assert list(found["members"]) == [
        "resnet18",
        "regnetx_002 (plain)",
        "linear table",
        "boosted table",
        "forest table",
    ]
    for kind in found.values():
        assert sum(each["share"] for each in kind.values()) == pytest.approx(1, abs=1e-4)
    assert all(each["auroc_lost_without"] > 0.01 for each in found["modalities"].values())


@pytest.mark.parametrize("noise", ["image", "table"])
def test_a_modality_that_is_noise_costs_nothing(larger, tmp_path, noise):
    from benchmarks.fusion import make_noise

    project = larger.copy(tmp_path / "project")
    make_noise(project.layout, noise)
    found = project.run("images", "evaluate", skip=("audit", "samples", "ctgan", "cgan")).metrics("details")["stack"]
    modality = found["contributions"]["modalities"][noise]
    assert modality["auroc_alone"] < 0.56 and modality["auroc_lost_without"] > -0.015 and modality["share"] < 0.2


def test_patients_with_only_labs_or_only_a_film_are_learnt_from(larger):
    config, known, test = first_fold(larger, "stack")
    kept = np.concatenate([np.flatnonzero(known.train.labels == leaf)[:3] for leaf in range(7)])
    moved = np.setdiff1d(np.arange(len(known.train.labels)), kept)

    def part(rows, **changes):
        own = known.train.take(rows)
        return replace(own, inputs=replace(own.inputs, **changes))

    def area(modality, **changes):
        few = replace(known, **{"train": part(kept), "validation": part(kept[:0]), "filmless": None} | changes)
        given = FoldModel.fit(config, few).learner.with_parts(test)[1][f"{modality} alone"]
        return auroc(truth == 0, given[:, 0]) + auroc(truth == 3, given[:, 3])

    truth = larger.predictions("stack").query("fold == 0")["label"].map(known.tree.leaves.index).to_numpy()
    assert area("table", filmless=part(moved, features={}, films=None)) > area("table") + 0.03
    blank = known.train.inputs.table.iloc[moved].mask(np.ones((len(moved), test.table.shape[1]), bool))
    assert area("image", validation=part(moved, table=blank)) > area("image") + 0.03


def test_rows_without_a_film_do_not_set_the_cases_risk():
    rng = np.random.default_rng(0)

    def part(count, share, first):
        labels = (rng.random(count) < share).astype(int)
        table = pd.DataFrame(rng.normal(0.5 * labels[:, None], size=(count, 3))).add_prefix("x")
        return Labelled(Inputs(count, table=table), labels, first + np.arange(count), np.ones(count))

    known = KnownCases(
        LabelTree.of([["well"], ["ill"]]), part(240, 0.42, 0), part(60, 0.42, 240), 0, None, part(3000, 0.05, 300)
    )
    model = FoldModel.fit(
        Configuration(approach="stack", modalities=["table"], settings=DEFAULTS.sections["stack"]), known
    )
    assert model.probabilities(part(2000, 0.42, 0).inputs)[:, 1].mean() == pytest.approx(known.shares[1], abs=0.03)


def test_ingest_keeps_patients_without_a_film_apart_from_the_cases(tmp_path):
    for seed, name in enumerate("abcdef"):
        dicom(tmp_path / "films" / name, seed=seed)
    rows = [f"{name},{name},{['well', 'ill'][i % 2]},north,{i},2,3,4" for i, name in enumerate("abcdef")]
    rows += [
        "new,,ill,north,9,2,3,4",
        "far,absent,well,south,8,2,3,4",
        "a,,ill,north,7,2,3,4",  # she has a case, which may be tested
        "twin,,well,north,0,2,3,4",  # the row of a, under another id
        "empty,,ill,north,,,,",
        "unlabelled,,,north,6,2,3,4",
    ]
    text = "id,film,finding,site,x1,x2,x3,x4\n" + "\n".join(rows)
    found = ingested(tmp_path, text, images="films", film="film", site="site", features={"numeric": ["x*"]})
    assert len(found.cases) == 6 and found.cases.filmless_table["x1"].tolist() == [9, 8]
    design = DEFAULTS.split.model_copy(update={"folds": 3})
    assert make_folds(found.cases, design, 0)[0].filmless.tolist() == [0, 1]
    only_north = design.model_copy(update={"train_sites": ["north"]})
    assert make_folds(found.cases, only_north, 0)[0].filmless.tolist() == [0]


def test_rows_without_a_film_keep_to_the_split_by_site_and_by_time(larger):
    cases = larger.cases
    for change, column in (
        ({"external": ["south"]}, "site"),
        ({"test_from": pd.Timestamp("2021-03-01").date()}, "time"),
    ):
        allowed = make_folds(cases, DEFAULTS.split.model_copy(update=change), 0)[0].filmless
        values = cases.filmless[column]
        expected = values != "south" if column == "site" else values < "2021-03-01"
        assert allowed.tolist() == np.flatnonzero(expected).tolist() and 0 < len(allowed) < len(values)


def test_predict_scores_a_patient_with_only_a_film_or_only_labs(finished, tmp_path):
    new = Project.new(tmp_path, simulate={"seed": 1, "patients": 80}).run("simulate", "simulate")
    model, raw = finished.root / "data/models/stack", new.root / "data/raw/demo"
    both = predict(model, raw / "clinical.csv", raw / "dicom")
    labs = predict(model, raw / "clinical.csv")
    filmless = both.rows["note"].str.contains("scored without a film")
    assert filmless.any() and both.rows["predicted"].notna().all() and labs.rows["predicted"].notna().all()
    np.testing.assert_allclose(both.rows[filmless].filter(like="p_"), labs.rows[filmless].filter(like="p_"), atol=1e-5)
    assert (labs.rows["conformal_set"] == "").all() and both.scores["cases"] < labs.scores["cases"]

    with new.raw_table() as table:
        table.loc[:, "age":"med_003"] = ""
    blank = predict(model, raw / "clinical.csv", raw / "dicom").rows
    table[["patient_id", "visit_time"]].to_csv(tmp_path / "ids.csv", index=False)
    films = predict(model, tmp_path / "ids.csv", raw / "dicom").rows
    pd.testing.assert_frame_equal(blank, films)
    assert films["predicted"].isna().equals(filmless) and not np.allclose(films["p_normal"], both.rows["p_normal"])
    assert predict(model, raw / "clinical.csv").rows["note"].str.contains("no film, and no values").all()
    table.drop(columns="lab_crp").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(InputError, match="lacks 1 column"):
        predict(model, tmp_path / "short.csv", raw / "dicom")


def zones(name, size, pretrained=True):
    trunk = pin(trunk_name(name), Weights(pretrained=pretrained))
    return extract(Extractor(trunk=trunk, output=ZONES, size=size), FILMS, Weights()).astype(float)


@pytest.mark.parametrize(
    "name", ["timm/test_vit", "convnext_atto", "swin_tiny_patch4_window7_224", "vgg11", "mixer_s32_224"]
)
def test_any_timm_network_gives_zones(name):
    found = zones(name, 224 if "224" in name else 64, pretrained=False)
    assert np.isfinite(found).all() and found.shape[1] > 500 and (found[0] != found[1]).mean() > 0.5


@pytest.mark.parametrize("kind", ["Dinov2", "ViT", "ResNet", "CLIP"])
def test_a_transformers_encoder_loads_from_a_folder(tmp_path, kind):
    import transformers

    small = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 28, "patch_size": 14}
    options = {
        "ResNet": {"hidden_sizes": [8, 16, 32], "depths": [1, 1, 1]},
        "CLIP": {"vision_config": small, "text_config": {"hidden_size": 16, "num_hidden_layers": 1}},
    }.get(kind, small)
    getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**options)).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.53, 0.53, 0.53], "image_std": [0.26]}')
    assert pin(trunk_name(str(tmp_path)), Weights(pretrained=True)).mean == 0.53
    found = zones(str(tmp_path), 56)
    assert np.isfinite(found).all() and (found[0] != found[1]).mean() > 0.5


def test_dinov2_gives_the_same_through_timm_as_through_transformers(tmp_path):
    import transformers

    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    ours, theirs = zones(f"vit_small_patch14_dinov2@{tmp_path}", 56), zones(str(tmp_path), 56)
    assert np.abs(ours - theirs).mean() < 0.05 * np.abs(theirs).mean()


def test_what_is_no_image_encoder_is_refused(tmp_path):
    import transformers

    transformers.BertModel(
        transformers.BertConfig(vocab_size=100, hidden_size=12, num_hidden_layers=1)
    ).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no image encoder"):
        zones(str(tmp_path), 56)
    with pytest.raises(InputError, match="cannot start untrained"):
        weights_stamp(trunk_name("microsoft/rad-dino"), Weights(pretrained=False))


def test_parameters_without_the_section_run_the_other_approaches(tmp_path):
    project = Project.new(tmp_path, approaches=["logistic"])
    path = project.root / "params.yaml"
    before, _, rest = path.read_text().partition("\nstack:")
    path.write_text(before + rest[rest.index("\nlogistic:") :])
    assert project.run(last="plan").parameters.sections.keys().isdisjoint(["stack"])
    with pytest.raises(InputError, match="'stack' is missing"):
        project.set(approaches=["stack"]).run(last="plan")


def test_patients_with_many_cases_do_not_tilt_the_risk():
    rng = np.random.default_rng(0)

    def part(first):  # the ill come once, and the well four times
        groups = first + np.concatenate([np.arange(100), np.repeat(np.arange(100, 200), 4)])
        table = pd.DataFrame(rng.normal(size=(500, 2))).add_prefix("x")
        return Labelled(Inputs(500, table=table), 1 * (groups < first + 100), groups, np.ones(500))

    config = Configuration(approach="stack", modalities=["table"], settings=DEFAULTS.sections["stack"] | {"trees": 10})
    model = FoldModel.fit(config, KnownCases(LabelTree.of([["well"], ["ill"]]), part(0), part(200), 0))
    assert model.probabilities(part(400).inputs)[:, 1].mean() == pytest.approx(0.2, abs=0.02)


def test_the_forests_arrays_give_what_scikit_learn_does_and_its_parts_add_up():
    rng = np.random.default_rng(0)
    matrix, new = rng.normal(size=(2, 300, 5))
    targets = np.eye(3)[1 * (matrix[:, 2] > 0.5)]  # the third leaf is absent
    forest = Forest.fit(matrix, targets, np.ones(300), 10, 0)
    theirs = ExtraTreesRegressor(10, min_samples_leaf=3, max_features="sqrt", random_state=0).fit(matrix, targets)
    expected = np.log(theirs.predict(new) + 0.01) - np.log(targets.mean(0) + 0.01)
    np.testing.assert_allclose(forest.evidence(new), expected, atol=1e-4)
    np.testing.assert_allclose(forest.parts(new).sum(0), expected, atol=1e-4)
    assert np.abs(forest.parts(new)).sum((1, 2)).argmax() == 2


def test_a_small_trend_and_a_test_that_was_ordered_are_seen():
    rng = np.random.default_rng(0)

    def part(first):
        labels, start = rng.integers(0, 2, 300), rng.normal(size=300)
        last, ordered = start + 0.02 * rng.normal(2 * labels), rng.random(300) < 0.3 + 0.4 * labels
        table = pd.DataFrame({"urea first": start, "urea last": last, "gas": np.where(ordered, start[::-1], np.nan)})
        return Labelled(Inputs(300, table=table), labels, first + np.arange(300), np.ones(300))

    known, test = KnownCases(LabelTree.of([["well"], ["ill"]]), part(0), part(300), 0), part(600)
    config = Configuration(approach="stack", modalities=["table"], settings=DEFAULTS.sections["stack"])

    def areas(trends):
        whole, parts = FoldModel.fit(config.changed(trends=trends), known).learner.with_parts(test.inputs)
        return [auroc(test.labels == 1, each[:, 1]) for each in (whole, parts["linear table alone"])]

    with_trends, without = areas(True), areas(False)
    assert with_trends[0] > 0.9 > without[0] and without[1] > 0.65
    rising = pd.DataFrame({"urea first": [1.0], "urea last": [1.05], "gas": [0.0]})
    effects = FoldModel.fit(config, known).learner.effects(Inputs(1, table=rising))
    assert reasons(effects, rising, np.array([1]), known.shares, 1)[0].startswith("urea last less first 0.05 (+")


def test_the_tests_of_a_panel_share_the_effect_of_its_being_ordered():
    rng, names = np.random.default_rng(0), list("abcde")

    def part(first):
        labels = rng.integers(0, 2, 400)
        table = pd.DataFrame(rng.normal(size=(400, 6)), columns=[*names, "age"])
        table.loc[rng.random(400) < 0.1 + 0.7 * labels, names] = np.nan
        return Labelled(Inputs(400, table=table), labels, first + np.arange(400), np.ones(400))

    config = Configuration(approach="stack", modalities=["table"], settings=DEFAULTS.sections["stack"])
    learner = FoldModel.fit(config, KnownCases(LabelTree.of([["well"], ["ill"]]), part(0), part(400), 0)).learner
    one_blank = pd.DataFrame(np.where(np.eye(5, 6), np.nan, 0), columns=[*names, "age"])
    assert np.ptp(learner.with_parts(Inputs(5, table=one_blank))[1]["linear table alone"][:, 1]) < 0.02
    effects = learner.effects(Inputs(1, table=pd.DataFrame([[np.nan] * 5 + [0]], columns=one_blank.columns)))
    assert np.ptp([effects[name][0, 1] for name in names]) < np.mean([effects[name][0, 1] for name in names])
