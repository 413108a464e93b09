"""A trunk cut before its last block. The front runs once for each film, and only the rest is trained."""

from typing import Any

import torch
from torch import Tensor, nn

from cxrfusion.features.extractor import Trunk, Weights
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.runtime import device


def _uncut(trunk: Trunk) -> InputError:
    return InputError(
        f"params.yaml: the last block of '{trunk.name}' cannot be trained apart from the rest. "
        "Set 'block_epochs' to 0, or fine-tune it whole."
    )


def _last_block(whole: TrunkNetwork) -> nn.Module:
    """The last part with weights of the stage that timm names as the deepest."""
    network: Any = whole.network
    paths = [each["module"] for each in getattr(network, "feature_info", ())]
    block = network.get_submodule(paths[-1]) if paths else nn.Identity()
    if not _has_weights(block) and paths:  # such as a pooling, or a normalisation
        block = network.get_submodule(paths[-1].rpartition(".")[0])
    while isinstance(block, nn.Sequential) and _has_weights(block):
        block = [part for part in block if _has_weights(part)][-1]
    if block is network or not _has_weights(block):
        raise _uncut(whole.trunk)
    return block


def _has_weights(module: nn.Module) -> bool:
    return any(each.ndim > 1 for each in module.parameters())


def _entering(whole: TrunkNetwork, films: Tensor) -> Tensor:
    seen: list[Tensor] = []
    with _last_block(whole).register_forward_pre_hook(lambda _, given: seen.append(given[0].clone())):
        whole.feature_map(films)
    return seen[0]


class Front(nn.Module):
    """Maps (films, 1, size, size) in [0, 1] to what enters the last block, as (films, values)."""

    def __init__(self, trunk: Trunk, size: int, weights: Weights) -> None:
        super().__init__()
        self.whole = TrunkNetwork(trunk, size, weights)

    def forward(self, films: Tensor) -> Tensor:
        return _entering(self.whole, films).flatten(1).float()


class LastBlock(nn.Module):
    """Maps `Front`'s values to pooled features. Its state is the weights of the block and of what follows it.

    timm has no way to start in the middle of a network. So one blank film runs through the front, and these values take
    its place. Batch normalisation keeps its pretrained statistics.
    """

    def __init__(self, trunk: Trunk, size: int, weights: Weights) -> None:
        super().__init__()
        whole = TrunkNetwork(trunk, size, weights).eval().to(device())
        self._unsaved, self._blank = (whole, _last_block(whole)), torch.zeros(1, 1, size, size, device=device())
        ramp = torch.linspace(0, 1, size**2, device=device()).view_as(self._blank)
        with torch.no_grad():
            entering, expected = _entering(whole, ramp), whole(ramp)
        self._shape, self.tap, every = entering.shape[1:], whole.tap, list(whole.parameters())
        pooled = self(entering.flatten(1))
        if not (pooled - expected).norm() <= 0.01 * expected.norm():  # some path goes round the block
            raise _uncut(trunk)
        slopes = torch.autograd.grad(pooled.sum(), every, allow_unused=True)
        whole.requires_grad_(False)
        trained = [each for each, slope in zip(every, slopes, strict=True) if slope is not None]
        self.trained, self.width = nn.ParameterList(trained).requires_grad_(), pooled.shape[1]

    def forward(self, values: Tensor) -> Tensor:
        (whole, block), entering = self._unsaved, values.unflatten(1, self._shape)
        if entering.ndim == 4:
            entering = entering.contiguous(memory_format=torch.channels_last)
        with block.register_forward_pre_hook(lambda _, given: (entering, *given[1:])):
            return whole(self._blank)
