"""The one loop that trains every network: Adam, a plateau scheduler and early stopping."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from cxrfusion.models.fit_record import Curve
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.parameters import Schedule
from cxrfusion.pipeline.runtime import device, mixed_precision, progress
from cxrfusion.synthesis.balance import balancing_weights

Loss = Callable[[Tensor, Tensor], Tensor]  # of a network's outputs and the labels; a mean over cases


@dataclass(frozen=True)
class Examples:
    """A network's arguments, a row for each case. Films are (cases, size, size) bytes."""

    arrays: Sequence[np.ndarray]
    labels: Ints

    def where(self, chosen: np.ndarray) -> "Examples":
        return Examples([array[chosen] for array in self.arrays], self.labels[chosen])

    def plus(self, other: "Examples") -> "Examples":
        arrays = [np.concatenate(pair) for pair in zip(self.arrays, other.arrays, strict=True)]
        return Examples(arrays, np.concatenate([self.labels, other.labels]))


def as_tensors(arrays: Sequence[np.ndarray], rows: Ints) -> list[Tensor]:
    """Films become (cases, 1, size, size) in [0, 1]."""
    tensors = [torch.from_numpy(array[rows]).to(device()) for array in arrays]
    return [each[:, None] / 255 if each.dtype == torch.uint8 else each for each in tensors]


def _batches(rows: Ints, size: int) -> list[Ints]:
    # Of even sizes, since batch normalisation fails on a last batch of one.
    return np.array_split(rows, math.ceil(len(rows) / size))


@torch.no_grad()
def outputs(network: nn.Module, arrays: Sequence[np.ndarray]) -> Tensor:
    network.to(device()).eval()
    size = 32 if any(array.dtype == np.uint8 for array in arrays) else 256
    return torch.cat([network(*as_tensors(arrays, rows)) for rows in _batches(np.arange(len(arrays[0])), size)])


def cross_entropy(classes: Ints, size: int, balanced: bool) -> Loss:
    """Cross-entropy, weighted if `balanced` so that each of these cases' classes counts the same."""
    weights = torch.tensor(balancing_weights(classes, size) if balanced else np.ones(size), dtype=torch.float32).to(
        device()
    )
    return lambda logits, labels: (
        nn.functional.cross_entropy(logits, labels, reduction="none") * weights[labels]
    ).mean()


def _best_length(curve: Curve) -> int:
    """The number of epochs that did best."""
    losses = np.nan_to_num(curve.validation, nan=np.inf)
    return 0 if curve.start is not None and curve.start <= losses.min() else int(losses.argmin()) + 1


def fit_network(
    network: nn.Module,
    train: Examples,
    validation: Examples,
    loss_for: Callable[[Ints], Loss],
    schedule: Schedule,
    adamax: bool = False,
    earlier: Curve | None = None,
    has_learnt: bool = False,
) -> Curve:
    """Train in place, ending on the epoch that did best on the validation cases. If it `has_learnt`, that may be none.

    `loss_for` makes the loss for a set of labels, so that each set can be balanced by its own counts. Given the
    curve of an `earlier` fit, it needs no validation cases, and takes the steps that led to that fit's best epoch.
    """
    if len(validation.labels) == 0:  # a decision so rare that none of its patients could be set aside
        validation = train
    parameters = [each for each in network.to(device()).parameters() if each.requires_grad]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    optimiser = (
        torch.optim.Adamax(parameters, rate, eps=1e-7, weight_decay=decay, foreach=True)
        if adamax
        else torch.optim.Adam(parameters, rate, weight_decay=decay, fused=True)
    )
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=schedule.scheduler_patience)
    train_loss, validation_loss = loss_for(train.labels), loss_for(validation.labels)
    labels, held_labels = (torch.from_numpy(each.labels).long().to(device()) for each in (train, validation))

    def held_loss() -> float:
        return float(validation_loss(outputs(network, validation.arrays), held_labels))

    curve = Curve(train=[], validation=[], start=held_loss() if has_learnt and not earlier else None)
    best = deepcopy(network.state_dict())
    for epoch in progress(range(_best_length(earlier) if earlier else schedule.epochs), "Epochs", after=60):
        network.train()
        total = torch.zeros((), device=device())
        for rows in _batches(torch.randperm(len(labels)).numpy(), schedule.batch_size):
            optimiser.zero_grad()
            with mixed_precision():  # the weights, the loss and all predictions stay in float32
                logits = network(*as_tensors(train.arrays, rows))
            loss = train_loss(logits.float(), labels[rows])
            loss.backward()
            optimiser.step()
            total += loss.detach() * len(rows)
        held = earlier.validation[epoch] if earlier else held_loss()
        scheduler.step(held)
        curve.train.append(float(total) / len(labels))
        curve.validation.append(held)
        since_best = epoch + 1 - _best_length(curve)
        if since_best == 0:
            best = deepcopy(network.state_dict())
        elif since_best >= schedule.patience:
            break
    network.load_state_dict(best)
    return earlier or curve
