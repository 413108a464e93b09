"""timm networks that take one grey channel and give a vector."""

import inspect
import logging
import math
import re
import zlib
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.features.extractor import POOLED, UNTRAINED, Trunk, Weights
from cxrfusion.features.weights import pinned_file
from cxrfusion.pipeline.errors import InputError, brief

# transformers' names for the parts of DINOv2, and timm's.
_DINOV2 = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


def _from_dinov2(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Its authors publish DINOv2 for transformers. Run by timm, it takes one channel and can start untrained."""
    pattern = "|".join(map(re.escape, _DINOV2))
    state = {re.sub(pattern, lambda found: _DINOV2[found[0]], key): value for key, value in state.items()}
    return state | {
        key.replace("attention.attention.query", "attn.qkv"): torch.cat(
            [state[key.replace("query", part)] for part in ("query", "key", "value")]
        )
        for key in state
        if "attention.attention.query" in key
    }


class Tap(nn.Identity):
    """Marks a feature map that Grad-CAM explains."""


class TrunkNetwork(nn.Module):
    """Maps (films, 1, size, size) in [0, 1] to (films, features).

    `output` is "pooled", the mean of the last feature map, or one of VGG's fully connected layers.
    """

    def __init__(self, trunk: Trunk, size: int, weights: Weights, output: str = POOLED) -> None:
        import timm

        super().__init__()
        self.trunk, self.output, self.tap = trunk, output, Tap()
        fixed = timm.models.get_pretrained_cfg_value(trunk.architecture, "fixed_input_size")
        options: dict[str, Any] = {"img_size": size} if fixed else {}
        if trunk.architecture.startswith("vgg") and output == POOLED:
            options = {"mlp_ratio": 1 / 512}  # shrinks the unused fully connected layers to nothing
        classes = 1000 if output == "fc8" else 0
        self.network: Any = timm.create_model(trunk.architecture, in_chans=1, num_classes=classes, **options)
        if "mlp_ratio" in options:
            self.network.pre_logits = nn.Identity()
        if trunk.sha256 == UNTRAINED:
            self._randomise()
        else:
            self._load(weights)
        self.to(memory_format=torch.channels_last)

    def _randomise(self) -> None:
        """He's initialisation from a fixed bit stream, so that a saved model gets the same trunk anywhere."""
        for name, parameter in self.network.named_parameters():
            count = parameter.numel()
            if parameter.ndim > 1:
                bits = np.random.PCG64(zlib.crc32(name.encode())).random_raw(count // 4 + 1).view("<i2")[:count]
                scale = math.sqrt(6 * len(parameter) / count) / 2**15
                parameter.data = torch.from_numpy(bits).float().mul_(scale).view(parameter.shape)
            else:
                parameter.data.fill_(0 if name.endswith("bias") else 1)

    def _load(self, weights: Weights) -> None:
        import timm

        file = pinned_file(self.trunk, weights)
        try:
            state = timm.models.load_state_dict(str(file), weights_only=True)
        except Exception as error:  # safetensors and torch each have errors of their own
            raise InputError(f"{file} is not a readable weights file: {brief(error)}") from None
        state = _from_dinov2(state) if "embeddings.mask_token" in state else state
        # timm folds the colours into one channel, resizes position embeddings and drops a classifier. But where it
        # drops one, it also lets any other weight be absent.
        absent: list[str] = []
        self.network.register_load_state_dict_post_hook(lambda _, keys: absent.extend(keys.missing_keys))
        config = self.network.pretrained_cfg | {"state_dict": state}
        resized = getattr(inspect.getmodule(self.network), "checkpoint_filter_fn", None)
        logging.getLogger("timm.models._builder").setLevel(logging.ERROR)  # it warns of the layers that go unused
        try:
            timm.models.load_pretrained(self.network, config, self.network.num_classes, 1, resized, strict=False)
        except (RuntimeError, KeyError) as error:
            raise InputError(f"{file} does not fit {self.trunk.architecture}: {brief(error)}") from None
        if absent := [key for key in absent if not key.endswith("num_batches_tracked")]:
            raise InputError(f"{file} does not fit {self.trunk.architecture}: '{absent[0]}' is absent.")

    def feature_map(self, films: Tensor) -> Tensor:
        return self.tap(self.network.forward_features((films - self.trunk.mean) / self.trunk.std))

    def pool(self, feature_map: Tensor) -> Tensor:
        if self.output == POOLED:
            return self.network.forward_head(feature_map, pre_logits=True)
        layers = self.network.pre_logits
        fc6 = layers.fc1(nn.functional.adaptive_avg_pool2d(feature_map, 7)).relu()
        if self.output == "fc6":
            return fc6.flatten(1)
        fc7 = layers.fc2(fc6).relu().flatten(1)
        return fc7 if self.output == "fc7" else self.network.head.fc(fc7).relu()

    def forward(self, films: Tensor) -> Tensor:
        return self.pool(self.feature_map(films)).float()
