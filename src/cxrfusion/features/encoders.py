"""Image encoders in the format of Hugging Face's transformers, such as RAD-DINO."""

import inspect
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from cxrfusion.features.extractor import Trunk, Weights
from cxrfusion.features.weights import pinned_file
from cxrfusion.pipeline.errors import InputError, brief


class EncoderLayers(nn.Module):
    """Maps (films, 1, size, size) in [0, 1] to each layer's output. No code from the encoder's folder is run."""

    def __init__(self, trunk: Trunk, size: int, weights: Weights) -> None:
        super().__init__()
        self.trunk, place = trunk, pinned_file(trunk, weights).parent
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            whole, report = transformers.AutoModel.from_pretrained(
                place, dtype=torch.float32, trust_remote_code=False, weights_only=True, output_loading_info=True
            )
            self.network: Any = getattr(whole, "vision_model", whole)  # of an image and text pair, such as CLIP
            self.options = {"output_hidden_states": True}
            if "interpolate_pos_encoding" in inspect.signature(self.network.forward).parameters:
                self.options["interpolate_pos_encoding"] = True
            with torch.no_grad():
                self(torch.zeros(1, 1, size, size))
        except Exception as error:  # each architecture fails in its own way
            raise InputError(
                f"{place} holds no image encoder that transformers can run at {size} px: {brief(error)}"
            ) from None
        if absent := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise InputError(f"the weights in {place} do not fit their config.json: '{min(absent)}' is absent.")

    def forward(self, films: Tensor) -> list[Tensor]:
        pixels = ((films - self.trunk.mean) / self.trunk.std).expand(-1, self.network.config.num_channels, -1, -1)
        return list(self.network(pixel_values=pixels, **self.options).hidden_states[1:])
