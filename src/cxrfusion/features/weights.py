"""Finding a network's weights: in the user's folder, or on the Hugging Face hub. Never a silent random start."""

import functools
import hashlib
import os
from pathlib import Path

import numpy as np

from cxrfusion.core.errors import InputError, suggestion
from cxrfusion.core.storage import read_json
from cxrfusion.features.extractor import TRANSFORMERS, UNTRAINED, Trunk, Weights

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
COMPANIONS = (_CONFIG, _PREPROCESSOR)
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


def _from_hub(repository: str, files: tuple[str, ...]) -> Path | None:
    import huggingface_hub

    # A file that is already here is used without asking the hub, so that a run repeats and works offline.
    for offline in (True, False):
        for file in files:
            try:
                return Path(huggingface_hub.hf_hub_download(repository, file, local_files_only=offline))
            except Exception:  # the hub's client has many errors for "not to be had"
                continue
    return None


@functools.cache
def weights_file(name: str, folder: str | None) -> Path:
    """`name` is a timm name, or ARCHITECTURE@SOURCE, where SOURCE is a folder or a hub repository."""
    source = name.partition("@")[2]
    places = [Path(folder, folder_name(name))] if folder else []
    places += [Path(source)] if source and Path(source).is_dir() else []
    for place in places:
        for file in _WEIGHT_FILES:
            if (place / file).is_file():
                return place / file
    if places:
        raise InputError(f"no weights for '{name}': {places[-1] / _WEIGHT_FILES[0]} does not exist.")
    repository = source or _timm_config(name)["hf_hub_id"]
    if repository and (found := _from_hub(repository, _WEIGHT_FILES)):
        for file in COMPANIONS if name.startswith(f"{TRANSFORMERS}@") else (_CONFIG,) if source else ():
            _from_hub(repository, (file,))
        return found
    origin = f"huggingface.co/{repository}" if repository else "the hub, which has none under that name"
    raise InputError(
        f"the weights of '{name}' could not be downloaded from {origin}. "
        f"Save them as DIR/{folder_name(name)}/model.safetensors and set 'model.weights: DIR' (predict: --weights), "
        "or set 'model.pretrained: false' to use an untrained network."
    )


@functools.cache
def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def pinned_file(trunk: Trunk, folder: str | None) -> Path:
    file = weights_file(trunk.name, folder)
    if file_digest(file) != trunk.sha256:
        raise InputError(f"{file} is not the file that '{trunk.name}' was pinned to (SHA-256 {trunk.sha256}).")
    return file


def _own_scale(file: Path) -> dict:
    """The grey scale that the files beside the weights state, in timm's words or in those of transformers."""
    found: list[dict] = [read_json(path) if path.is_file() else {} for path in map(file.with_name, COMPANIONS)]
    config, steps = found
    stated = {key: steps[f"image_{key}"] for key in ("mean", "std") if steps.get(f"image_{key}")}
    return stated | config.get("pretrained_cfg", {})


def pin(name: str, weights: Weights) -> Trunk:
    """Find the weights for a network's name, and record exactly which they are."""
    architecture, _, source = name.partition("@")
    if architecture == TRANSFORMERS and not weights.pretrained:
        raise InputError(f"params.yaml: the encoder '{source}' cannot start untrained. Set 'model.pretrained: true'.")
    config, digest = _IMAGENET if architecture == TRANSFORMERS else _timm_config(name), UNTRAINED
    if weights.pretrained:
        file = weights_file(name, weights.folder)
        digest, config = file_digest(file), config | (_own_scale(file) if source else {})
    mean, std = (round(float(np.mean(config[key])), 8) for key in ("mean", "std"))
    return Trunk(name=name, sha256=digest, mean=mean, std=std)
