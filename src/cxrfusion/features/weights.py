"""Finding a network's weights: in the user's folder, or on the Hugging Face hub. Never a silent random start."""

import functools
import importlib.util
import os
from http import HTTPStatus
from pathlib import Path

import numpy as np

from cxrfusion.features.extractor import TRANSFORMERS, UNTRAINED, Trunk, Weights
from cxrfusion.pipeline.errors import InputError, brief, suggestion
from cxrfusion.pipeline.runtime import has_bfloat16
from cxrfusion.pipeline.storage import content_digest, read_json

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
COMPANIONS = (_CONFIG, _PREPROCESSOR)
REVISION = "revision.txt"  # beside weights that were carried over from the hub
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def _timm_config(name: str) -> dict:
    import timm

    architecture = name.partition("@")[0]
    try:
        config = timm.models.get_pretrained_cfg(architecture) if timm.is_model(architecture) else None
    except RuntimeError as error:
        raise InputError(f"params.yaml: '{name}' is not a timm network. {error}") from None
    if config is None:
        known = ["resnet_like", "vgg_like", *timm.list_models()]
        raise InputError(f"params.yaml: '{name}' is not a known backbone. {suggestion(architecture, known)}")
    return config.to_dict()


def folder_name(name: str) -> str:
    """The subfolder that holds this network inside a folder of weights."""
    return name.replace("/", "--")


def _from_hub(repository: str, files: tuple[str, ...], revision: str | None) -> Path | None:
    """The first of these files that the repository has, or None if it has none. A failed download raises."""
    import huggingface_hub.errors

    # What is already known is used without asking the hub, so that a run repeats and works offline.
    known = {file: huggingface_hub.try_to_load_from_cache(repository, file, revision=revision) for file in files}
    for path in known.values():
        if isinstance(path, str):
            return Path(path)
    for file in (file for file in files if known[file] is None):
        try:
            return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))
        except huggingface_hub.errors.EntryNotFoundError as error:
            # The client calls any failure a local miss, and so too a mirror's plain "404 Not Found".
            status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
            if isinstance(error, huggingface_hub.errors.LocalEntryNotFoundError) and status != HTTPStatus.NOT_FOUND:
                raise
    return None


def revision_of(file: Path) -> str | None:
    """The hub's commit that a file of weights came from, if that is known."""
    if file.parent.parent.name == "snapshots":
        return file.parent.name
    return note.read_text().strip() if (note := file.with_name(REVISION)).is_file() else None


def own_file(name: str, weights: Weights) -> Path | None:
    """The network's weights in the user's folder or in its SOURCE, or None if it has neither and needs the hub."""
    source = name.partition("@")[2]
    places = [weights.root / weights.folder / folder_name(name)] if weights.folder else []
    places += [weights.root / source] if source and (weights.root / source).is_dir() else []
    for place in places:
        for file in _WEIGHT_FILES:
            if (place / file).is_file():
                return place / file
    if places:
        raise InputError(f"no weights for '{name}': {places[-1] / _WEIGHT_FILES[0]} does not exist.")
    return None


@functools.cache
def hub_file(name: str, revision: str | None = None) -> Path:
    """`name` is a timm name, or ARCHITECTURE@REPOSITORY."""
    source = name.partition("@")[2]
    repository = source or _timm_config(name)["hf_hub_id"]
    fault = f"huggingface.co/{repository} has no {' or '.join(_WEIGHT_FILES)}" if repository else "the hub has none"
    try:
        if repository and (found := _from_hub(repository, _WEIGHT_FILES, revision)):
            # These state the grey scale, so one that fails to arrive must not pass for one that does not exist.
            for file in COMPANIONS if name.startswith(f"{TRANSFORMERS}@") else (_CONFIG,) if source else ():
                _from_hub(repository, (file,), revision)
            return found
    except Exception as error:  # the network, a proxy, the disk and the hub each fail in their own way
        fault = f"the download from huggingface.co/{repository} failed ({brief(error)})"
    raise InputError(
        f"no weights for '{name}': {fault}. "
        f"Save them as DIR/{folder_name(name)}/model.safetensors and set 'model.weights: DIR' (predict: --weights), "
        "or set 'model.pretrained: false' to use an untrained network."
    )


def pinned_file(trunk: Trunk, weights: Weights) -> Path:
    file = own_file(trunk.name, weights) or hub_file(trunk.name, trunk.revision)
    if content_digest(file) != trunk.sha256:
        raise InputError(f"{file} is not the file that '{trunk.name}' was pinned to (SHA-256 {trunk.sha256}).")
    return file


def _own_scale(file: Path) -> dict:
    """The grey scale that the files beside the weights state, in timm's words or in those of transformers."""
    found: list[dict] = [read_json(path) if path.is_file() else {} for path in map(file.with_name, COMPANIONS)]
    config, steps = found
    stated = {key: steps[f"image_{key}"] for key in ("mean", "std") if steps.get(f"image_{key}")}
    return stated | config.get("pretrained_cfg", {})


@functools.cache
def _timm_source() -> bytes:
    spec = importlib.util.find_spec("timm")
    assert spec and spec.origin
    return b"".join(path.read_bytes() for path in Path(spec.origin).with_name("models").glob("*.py"))


def weights_stamp(name: str, weights: Weights) -> list[str]:
    """Check a network's name, and digest its files if they are the user's own, which may change. The hub's do not."""
    architecture, _, source = name.partition("@")
    if architecture == TRANSFORMERS and not weights.pretrained:
        raise InputError(f"params.yaml: the encoder '{source}' cannot start untrained. Set 'model.pretrained: true'.")
    # Importing timm takes seconds, so it is asked only about a name that its source does not spell out with a tag.
    spelt = f"'{architecture}'" if "." in architecture else f"'{architecture}."
    if architecture != TRANSFORMERS and spelt.encode() not in _timm_source():
        _timm_config(name)
    file = own_file(name, weights) if weights.pretrained else None
    return [content_digest(each) for each in (file, *map(file.with_name, COMPANIONS))] if file else []


def pin(name: str, weights: Weights) -> Trunk:
    """Find the weights for a network's name, and record exactly which they are and the precision that they run in."""
    architecture, _, source = name.partition("@")
    config, digest, revision = _IMAGENET if architecture == TRANSFORMERS else _timm_config(name), UNTRAINED, None
    if weights.pretrained:
        file = own_file(name, weights) or hub_file(name)
        digest, revision, config = (
            content_digest(file),
            revision_of(file),
            config | (_own_scale(file) if source else {}),
        )
    mean, std = (round(float(np.mean(config[key])), 8) for key in ("mean", "std"))
    return Trunk(name=name, sha256=digest, mean=mean, std=std, revision=revision, bfloat16=has_bfloat16())
