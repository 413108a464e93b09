"""What teaching the package's small networks has in common."""

from collections.abc import Callable, Sequence
from pathlib import Path

import joblib
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn


def lessons(of_body: Callable[[int], list[tuple]], bodies: int) -> list[Tensor]:
    """The pictures of this many bodies, and the answers."""
    drawn = joblib.Parallel(-1)(map(joblib.delayed(of_body), range(bodies)))
    return [torch.from_numpy(np.array(part)) for part in zip(*(one for some in drawn for one in some), strict=True)]


def block(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


def teach(network: nn.Module, loss_of: Callable[[Tensor], Tensor], count: int, epochs: int, batch_size: int) -> None:
    """`loss_of` takes the positions of a batch among the `count` lessons."""
    optimiser = torch.optim.AdamW(network.to(memory_format=torch.channels_last).parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=epochs * (count // batch_size))
    for epoch in range(epochs):
        losses = []
        for batch in torch.randperm(count)[: count // batch_size * batch_size].view(-1, batch_size):
            loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)


def save(blocks: Sequence[nn.Sequential], last: nn.Module, path: Path) -> None:
    layers = [nn.utils.fuse_conv_bn_eval(*each.eval()[:2]) for each in blocks] + [last]
    arrays = {
        f"{index}.{name}": value for index, layer in enumerate(layers) for name, value in layer.state_dict().items()
    }
    save_file({name: value.half().contiguous().numpy() for name, value in arrays.items()}, path)
