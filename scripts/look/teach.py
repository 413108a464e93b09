"""Teach the network that looks at each film, and write its weights into the package: python scripts/look/teach.py"""

import joblib
import numpy as np
import torch
from pictures import FRONTAL, pictures
from safetensors.numpy import save_file
from torch import nn

from cxrfusion.cohort.films.look import POSES, STRIDES, WEIGHTS, glimpse

BODIES, EPOCHS, BATCH = 3600, 11, 128
WIDTHS = (1, 16, 32, 32, 48, 48, 64, 64)


def _lessons(seed: int) -> list[tuple[np.ndarray, int]]:
    return [(glimpse(picture), kind) for picture, kind in pictures(seed)]


def _posed(films: torch.Tensor, kinds: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each film in a random pose, with the answer: that pose for a frontal film, and otherwise its kind."""
    films = torch.where(torch.rand(len(films), 1, 1, 1) < 0.5, films, films.flip(-1))
    poses = torch.randint(len(POSES), (len(films),))
    for index, pose in enumerate(POSES):
        films[poses == index] = films[poses == index].rot90(pose.turns, (-2, -1)) * (-1 if pose.negative else 1)
    # A frame or padding that was added after a film became a negative keeps its own grey.
    framed = nn.functional.pad(films[..., 6:-6], (6, 6), value=-1.8)
    films = torch.where(torch.rand(len(films), 1, 1, 1) < 0.04, framed, films)
    return films, torch.where(kinds == FRONTAL, poses, kinds + len(POSES) - 1)


def main() -> None:
    torch.manual_seed(0)
    drawn = joblib.Parallel(-1)(joblib.delayed(_lessons)(seed) for seed in range(BODIES))
    films, kinds = (
        torch.from_numpy(np.array(each)) for each in zip(*(one for some in drawn for one in some), strict=True)
    )
    blocks = [
        nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
        for before, after, stride in zip(WIDTHS, WIDTHS[1:], STRIDES, strict=False)
    ]
    head = nn.Linear(WIDTHS[-1] * 16, len(POSES) + 2)
    network = nn.Sequential(*blocks, nn.Flatten(), nn.Dropout(0.3), head).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=EPOCHS * (len(films) // BATCH))
    for epoch in range(EPOCHS):
        losses = []
        for batch in torch.randperm(len(films))[: len(films) // BATCH * BATCH].view(-1, BATCH):
            shown, answers = _posed(films[batch, None], kinds[batch])
            loss = nn.functional.cross_entropy(network(shown), answers, label_smoothing=0.005)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)

    network.eval()
    layers = [nn.utils.fuse_conv_bn_eval(*block[:2]) for block in blocks] + [head]
    arrays = {
        f"{index}.{name}": value for index, layer in enumerate(layers) for name, value in layer.state_dict().items()
    }
    save_file({name: value.half().contiguous().numpy() for name, value in arrays.items()}, WEIGHTS)


if __name__ == "__main__":
    main()
