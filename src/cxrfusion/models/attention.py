"""Where in the film a model found its evidence for a leaf: by Grad-CAM (Selvaraju et al., ICCV 2017), or by zone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.features.embed import frozen
from cxrfusion.features.trunks import Tap
from cxrfusion.models.contract import Learner
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.neural import NeuralLearner
from cxrfusion.models.reasons import towards
from cxrfusion.models.training import as_tensors
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.runtime import device, mixed_precision

_BATCH = 8


@contextmanager
def _tapped(network: nn.Module, maps: list[Tensor]) -> Iterator[None]:
    def keep(_: nn.Module, __: object, output: Tensor) -> None:
        maps.append(output.requires_grad_())

    hooks = [layer.register_forward_hook(keep) for layer in network.modules() if isinstance(layer, Tap)]
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()


def _batch_maps(learner: NeuralLearner, inputs: Inputs, leaves: Ints, side: int) -> Floats | None:
    film, *others = as_tensors(learner.arrays(inputs), np.arange(len(inputs)))
    maps: list[Tensor] = []
    # Stored features have no gradient, so a frozen trunk is run again and its output put in their place.
    for extractor, columns in learner.trunk_columns(inputs):
        assert extractor.trunk
        trunk = frozen(extractor.trunk, extractor.size, learner.approach.config.weights, extractor.output)
        with _tapped(trunk, maps), mixed_precision(extractor.trunk.bfloat16):
            features = trunk(*as_tensors([inputs.pixels(extractor.size, extractor.equalise)], np.arange(len(inputs))))
        film = film.clone()
        film[..., columns] = features[:, None] if film.ndim == 3 else features
    with _tapped(learner.network.to(device()).eval(), maps):
        logged = learner.leaf_log_probabilities(learner.network(film, *others))
    maps = [each for each in maps if each.ndim == 4 and each.shape[2] == each.shape[3]]  # a transformer has none
    if not maps:
        return None
    total = torch.zeros(len(inputs), 1, side, side, device=device())
    for each, gradient in zip(
        maps, torch.autograd.grad(logged[np.arange(len(leaves)), leaves].sum(), maps), strict=True
    ):
        evidence = (gradient.float().mean((2, 3), keepdim=True) * each.detach().float()).sum(1, keepdim=True)
        # Scaled by its cells, so that a coarse map and a fine one weigh by their effect on the leaf.
        total += nn.functional.interpolate(evidence * evidence[0].numel(), (side, side), mode="bilinear")
    return total[:, 0].relu().cpu().numpy()


def grad_cam(learner: Learner, inputs: Inputs, leaves: Ints) -> Floats | None:
    """(cases, side, side), at the films' own size and not below zero. None for an approach without such a network."""
    if not (
        isinstance(learner, NeuralLearner)
        and learner.approach.sees_films
        and hasattr(learner, "network")
        and inputs.films
    ):
        return None
    parts = []
    for start in range(0, len(inputs), _BATCH):
        rows = np.arange(start, min(start + _BATCH, len(inputs)))
        maps = _batch_maps(learner, inputs.take(rows), leaves[rows], len(inputs.films[0]))
        if maps is None:
            return None
        parts.append(maps)
    return np.concatenate(parts)


def film_maps(model: FoldModel, inputs: Inputs, leaves: Ints) -> Floats | None:
    """Like `grad_cam`, and for a model that is linear in the film's zones, the evidence of each."""
    if not inputs.films or (zones := model.learner.zone_effects(inputs)) is None:
        return grad_cam(model.learner, inputs, leaves)
    side = math.isqrt(zones.shape[1])
    evidence = torch.from_numpy(towards(zones, leaves, model.shares)).reshape(-1, 1, side, side)
    return nn.functional.interpolate(evidence, inputs.films[0].shape, mode="bilinear")[:, 0].relu().numpy()
