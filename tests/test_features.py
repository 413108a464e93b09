import tomllib
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from exports import chest
from huggingface_hub.errors import LocalEntryNotFoundError
from packaging.requirements import Requirement
from projects import DEFAULTS, ROOT
from safetensors.torch import save_file
from sklearn.feature_selection import mutual_info_classif

from cxrfusion import InputError
from cxrfusion.features import texture
from cxrfusion.features.augment import DRAWS, augment
from cxrfusion.features.block import Front, LastBlock
from cxrfusion.features.descriptors import DESCRIPTORS
from cxrfusion.features.extract import extract, stream
from cxrfusion.features.extractor import Extractor, Trunk, Weights
from cxrfusion.features.information import mutual_information
from cxrfusion.features.radiomics import radiomics
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.features.weights import hub_file, pin, pinned_file
from cxrfusion.pipeline import stamps
from cxrfusion.pipeline.cache import remembered
from cxrfusion.pipeline.parameters import Augmentation
from cxrfusion.prepare.films import Films

FILMS = np.uint8([chest(seed) * 255 for seed in range(11)])


def slices(text):
    return np.array([[list(map(int, row)) for row in line.split()] for line in text.split("/")])


# The IBSI digital phantom (Zwanenburg et al., Radiology 2020; CC BY 4.0).
PHANTOM = slices("14411 14611 41641 44641/14411 11611 11311 44611/14411 11111 11911 11611/14411 11111 11111 11611")
REGION = slices("11111 11111 11111 11111/11111 11111 01111 11111/11100 11111 11011 11111/11100 11111 11111 11111")


@pytest.mark.parametrize(
    ("family", "published"),
    [
        (texture.glrlm, {"short_emphasis": 0.641, "long_emphasis": 3.78, "percentage": 0.627}),
        (texture.glszm, {"short_emphasis": 0.363, "long_emphasis": 43.9, "percentage": 0.24}),
        (
            texture.ngtdm,
            {"coarseness": 0.121, "contrast": 0.925, "busyness": 2.99, "complexity": 10.4, "strength": 2.88},
        ),
    ],
)
def test_radiomics_reproduce_the_ibsi_values(family, published):
    names = texture.NGTDM_FEATURES if family is texture.ngtdm else texture.EXTENT_FEATURES
    found = dict(zip(names, np.mean([family(each) for each in PHANTOM * REGION], axis=0), strict=True))
    assert {name: float(f"{found[name]:.3g}") for name in published} == published


def test_there_are_46_radiomic_features_and_they_see_only_the_lungs():
    lungs = np.pad(np.ones((48, 48), np.uint8), 24)
    assert radiomics(FILMS[0], lungs).shape == (46,)
    np.testing.assert_array_equal(radiomics(FILMS[0], lungs), radiomics(FILMS[0] * lungs, lungs))
    assert np.isfinite(radiomics(0 * lungs, 0 * lungs)).all()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_descriptor_has_one_length_and_tells_films_apart(name):
    first, second, flat = map(DESCRIPTORS[name], (FILMS[0], FILMS[1], 0 * FILMS[0]))
    assert first.shape == second.shape == flat.shape and np.isfinite(flat).all() and (first != second).any()


def test_mutual_information_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.r_[rng.integers(0, 3, 302), 3]
    matrix = rng.normal(size=(303, 12)) + labels[:, None] * np.linspace(0, 2, 12)
    np.testing.assert_allclose(
        mutual_information(matrix, labels, 0), mutual_info_classif(matrix, labels, random_state=0), atol=1e-6
    )


def test_augmentation_flips_and_otherwise_leaves_alone():
    films = torch.from_numpy(FILMS[:2, None] / 255).float()
    draws = torch.full((2, DRAWS), 0.5)
    draws[1, 6] = 0
    moved = augment(films, Augmentation(**DEFAULTS.sections["joint"]["augmentation"]), draws)
    torch.testing.assert_close(moved, torch.stack([films[0], films[1].flip(2)]), atol=1e-4, rtol=0)


def test_each_item_is_computed_once_whatever_its_place(tmp_path):
    asked = []

    def results(contents, recipe="recipe"):
        def compute(rows):
            asked.extend(contents[row] for row in rows)
            return (np.array([ord(contents[row])]) for row in rows)

        return np.concatenate(list(remembered(tmp_path, recipe, len(contents), contents.__getitem__, compute))).tolist()

    assert results("ab") == [97, 98] and results("cba") == [99, 98, 97] and results("a", "other") == [97]
    assert asked == list("abca")


def test_a_films_features_do_not_depend_on_its_neighbours():
    extractor = Extractor(trunk=pin("resnet18", Weights(pretrained=False)), size=64)
    together = extract(extractor, Films.of(FILMS), Weights())
    np.testing.assert_array_equal(together[[9]], extract(extractor, Films.of(FILMS[[9]]), Weights()))
    assert together.shape == (11, 512) and (together[0] != together[1]).any()


def saved(folder, architecture, **options):
    network = timm.create_model(architecture, **options).eval()
    folder.mkdir(parents=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    return network


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "output"), [("resnet18", "pooled"), ("tf_efficientnet_b7", "pooled"), ("vgg11", "fc8")]
)
def test_weights_from_a_folder_give_what_timm_gives_on_a_grey_film(tmp_path, architecture, output):
    reference = saved(tmp_path / architecture, architecture)
    trunk = pin(architecture, Weights(pretrained=True, folder=str(tmp_path)))
    films = torch.from_numpy(FILMS[:2, None] / 255).float()
    coloured = ((films - trunk.mean) / trunk.std).expand(-1, 3, -1, -1)
    with torch.no_grad():
        expected = reference(coloured).relu() if output == "fc8" else reference.forward_features(coloured).mean((2, 3))
        found = TrunkNetwork(trunk, 96, Weights(folder=str(tmp_path)), output).eval()(films)
    torch.testing.assert_close(found, expected, atol=1e-3 * float(expected.abs().max()), rtol=0)


def test_chest_pretrained_weights_bring_their_own_channel_classes_and_scale(tmp_path):
    reference = saved(tmp_path / "chest", "densenet121", in_chans=1, num_classes=18)
    (tmp_path / "chest/config.json").write_text('{"pretrained_cfg": {"mean": [0.5], "std": [0.25]}}')
    trunk = pin(f"densenet121@{tmp_path / 'chest'}", Weights(pretrained=True))
    assert (trunk.mean, trunk.std) == (0.5, 0.25)
    assert TrunkNetwork(trunk, 64, Weights()).network.features.conv0.weight.equal(reference.features.conv0.weight)


def test_missing_or_wrong_weights_are_never_a_random_start(tmp_path):
    weights = Weights(pretrained=True, folder=str(tmp_path))
    with pytest.raises(InputError, match="model.safetensors does not exist"):
        pin("resnet34", weights)
    saved(tmp_path / "resnet34", "resnet18")
    with pytest.raises(InputError, match="does not fit resnet34"):
        TrunkNetwork(pin("resnet34", weights), 64, Weights(folder=str(tmp_path)))
    with pytest.raises(InputError, match="not the file that 'resnet34' was pinned to"):
        TrunkNetwork(pin("resnet34", weights).model_copy(update={"sha256": "0"}), 64, Weights(folder=str(tmp_path)))
    with pytest.raises(InputError, match="Did you mean 'resnet18'"):
        pin("resnet_18", weights)


def test_features_of_two_precisions_are_never_mixed(tmp_path, monkeypatch):
    found, films = [], Films.of(FILMS[:2])
    for has_it in (True, False):
        monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda answer=has_it: answer)
        extractor = Extractor(trunk=pin("resnet10t", Weights(pretrained=False)), size=32)
        found.append((extractor, np.stack(list(stream(extractor, films, Weights(), tmp_path)))))
    assert (found[0][1] != found[1][1]).any()
    for extractor, features in found:  # whatever the machine that does the work
        np.testing.assert_array_equal(extract(extractor, films, Weights()), features)


def test_another_version_of_transformers_embeds_again(tmp_path, monkeypatch):
    encoder, real = (
        Extractor(trunk=Trunk(name="transformers@a/b", sha256="0", mean=0, std=1), size=32),
        stamps._version,
    )
    for number in (1, 2):
        monkeypatch.setattr(stamps, "_version", lambda name, n=number: str(n) if name == "transformers" else real(name))
        monkeypatch.setattr("cxrfusion.features.embed.embed", lambda *_, n=number: [np.full(1, n)])
        assert list(stream(encoder, Films.of(FILMS[:1]), Weights(), tmp_path)) == [number]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A repository with weights alone. Any other file gets the status in `answer`; None is no answer at all."""
    snapshot, asked, answer = tmp_path / "snapshots/abc123", [], {"status": 404}
    saved(snapshot, "resnet10t")

    def download(repository, file, revision=None, **_):
        asked.append(revision)
        if (snapshot / file).exists():
            return snapshot / file
        cause = OSError()
        cause.response = answer["status"] and SimpleNamespace(status_code=answer["status"])
        raise LocalEntryNotFoundError("no luck") from cause

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    hub_file.cache_clear()
    yield SimpleNamespace(asked=asked, answer=answer)
    hub_file.cache_clear()


def test_a_hub_models_revision_is_recorded_and_asked_for_again(hub):
    trunk = pin("resnet10t@owner/chest", Weights(pretrained=True))
    assert trunk.revision == "abc123" and pinned_file(trunk, Weights()).exists() and hub.asked[-1] == "abc123"


@pytest.mark.parametrize("status", [None, 503])
def test_a_grey_scale_that_failed_to_download_is_not_taken_to_be_absent(hub, status):
    hub.answer["status"] = status
    with pytest.raises(InputError, match="download from huggingface.co/owner/chest failed"):
        pin("resnet10t@owner/chest", Weights(pretrained=True))


def test_weights_are_never_unpickled_in_full_whatever_timms_default(tmp_path, monkeypatch):
    monkeypatch.setattr(timm.models.load_state_dict, "__defaults__", (True, "cpu", False))
    torch.save(
        timm.create_model("resnet10t").state_dict() | {"more": SimpleNamespace()}, tmp_path / "pytorch_model.bin"
    )
    with pytest.raises(InputError, match="not a readable weights file"):
        TrunkNetwork(pin(f"resnet10t@{tmp_path}", Weights(pretrained=True)), 32, Weights())


def test_the_xgboost_that_misreads_saved_models_cannot_be_installed():
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert "3.0.5" not in next(each for each in listed if each.name == "xgboost").specifier


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet18", "efficientnet_b0", "vgg11", "densenet121", "regnetx_002", "test_vit"])
def test_the_front_and_the_last_block_make_the_whole_trunk(name):
    trunk, films = pin(name, Weights(pretrained=False)), torch.rand(3, 1, 64, 64)
    whole, block = TrunkNetwork(trunk, 64, Weights()).eval(), LastBlock(trunk, 64, Weights()).train()
    with torch.no_grad():
        expected, entering = whole(films), Front(trunk, 64, Weights()).eval()(films)
    found = block(entering)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4 * float(expected.abs().max()))
    found.square().sum().backward()
    assert all(each.grad is not None for each in block.parameters())
    assert 0 < len(block.state_dict()) < len(list(whole.parameters())) / 1.9
