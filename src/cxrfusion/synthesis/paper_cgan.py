"""The main paper's conditional GAN, which draws a film from noise, a table row and its leaf.

The paper trains one for each class; here the leaf is part of the condition. The generator draws the
difference from the training films' mean and, unless `reconstruction` is 0, is also asked to redraw
real films from a short code of each. With both, a few hundred steps already give a chest.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.pipeline.parameters import Cgan
from cxrfusion.pipeline.runtime import device, progress, seed_torch
from cxrfusion.prepare.films import Films
from cxrfusion.synthesis.sampling import leaf_batches

_COARSEST = 4  # px
_EMBEDDING = 16


def _widths(settings: Cgan) -> list[int]:
    """Channels at each scale, from half the film's size down to the coarsest."""
    scales = math.ceil(math.log2(settings.size / _COARSEST))
    return [settings.width * min(2**scale, 8) for scale in range(scales)]


class Generator(nn.Module):
    def __init__(self, conditions: int, mean_film: Tensor, settings: Cgan) -> None:
        super().__init__()
        widths = _widths(settings)[::-1]
        self.base = nn.Buffer(torch.atanh(mean_film * 0.95))
        self.embed = nn.Linear(conditions, _EMBEDDING)
        layers = [
            nn.Linear(_EMBEDDING + settings.noise, widths[0] * _COARSEST**2),
            nn.Unflatten(1, (-1, _COARSEST, _COARSEST)),
        ]
        for wide, narrow in zip(widths, [*widths[1:], 1], strict=True):
            layers += [nn.BatchNorm2d(wide), nn.ReLU(), nn.ConvTranspose2d(wide, narrow, 4, 2, 1)]
        self.layers = nn.Sequential(*layers)
        nn.init.normal_(layers[-1].get_parameter("weight"), std=0.02)

    def forward(self, condition: Tensor, noise: Tensor) -> Tensor:
        """(films, 1, size, size) in [-1, 1]."""
        drawn = self.layers(torch.cat([self.embed(condition), noise], 1))
        # Blurred by one pixel, which cancels the chequers that transposed convolutions leave.
        drawn = functional.pad(drawn, (0, 1, 0, 1), "replicate")
        drawn = drawn[..., 1:, :] + drawn[..., :-1, :]
        drawn = (drawn[..., 1:] + drawn[..., :-1]) / 4
        if drawn.shape[-1] != self.base.shape[-1]:
            drawn = functional.interpolate(drawn, self.base.shape[-2:], mode="area")
        return torch.tanh(self.base + drawn)


class Discriminator(nn.Module):
    def __init__(self, conditions: int, settings: Cgan) -> None:
        super().__init__()
        widths = _widths(settings)
        layers: list[nn.Module] = []
        for narrow, wide in zip([1, *widths], widths, strict=False):
            layers += [nn.Conv2d(narrow, wide, 3, 2, 1), nn.LeakyReLU(0.2)]
        self.film = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Dropout(settings.dropout),
            nn.Linear(widths[-1] * math.ceil(settings.size / 2 ** len(widths)) ** 2, 64),
            nn.LeakyReLU(0.2),
        )
        self.embed = nn.Linear(conditions, 64, bias=False)
        self.judge = nn.Linear(65, 1)

    def forward(self, films: Tensor, condition: Tensor) -> Tensor:
        seen = self.film(films)
        # Seeing how much a batch varies keeps the generator from drawing one film over and over.
        variety = (seen.var(0) + 1e-8).sqrt().mean().expand(len(seen), 1)
        return self.judge(torch.cat([seen, variety], 1))[:, 0] + (seen * self.embed(condition)).mean(1)


def _codes(films: Pixels, labels: Ints, length: int) -> Tensor:
    """(films, length): how each film differs from its leaf's mean, as principal components of unit variance."""
    small = torch.from_numpy(Films.of(films).at(32)).flatten(1).float()
    for label in np.unique(labels):
        small[labels == label] -= small[labels == label].mean(0)
    scores = torch.svd_lowrank(small, min(length, len(films)))[0] * math.sqrt(len(films))
    return functional.pad(scores, (0, length - scores.shape[1]))


class PaperGan:
    """Fitted on construction. `films` is (cases, size, size); `rows` is (cases, components), possibly of none."""

    def __init__(self, films: Pixels, rows: Floats, labels: Ints, settings: Cgan, seed: int) -> None:
        seed_torch(seed)
        self._leaves, self._length = int(labels.max()) + 1, settings.noise
        codes = _codes(films, labels, settings.noise).to(device())
        conditions = self._condition(rows, labels)
        mean_film = torch.from_numpy(films.mean(axis=0, dtype=np.float32) / 127.5 - 1)
        generator = (
            Generator(conditions.shape[1], mean_film, settings).to(memory_format=torch.channels_last).to(device())
        )
        judge = Discriminator(conditions.shape[1], settings).to(memory_format=torch.channels_last).to(device())
        self._generator = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.95))
        for_generator, for_judge = (
            torch.optim.Adam(each.parameters(), settings.learning_rate, (settings.beta1, 0.999), fused=True)
            for each in (generator, judge)
        )
        for batch in progress(leaf_batches(labels, settings.steps, settings.batch_size), "CGAN steps", after=30):
            real = torch.from_numpy(films[batch.numpy()]).to(device())[:, None] / 127.5 - 1
            condition = conditions[batch]
            noise = self._noise(len(batch))
            redrawn = len(batch) * 3 // 4 if settings.reconstruction else 0
            noise[:redrawn] = codes[batch[:redrawn]]
            fake = generator(condition, noise)
            for_judge.zero_grad()
            loss = functional.softplus(-judge(real, condition)) + functional.softplus(judge(fake.detach(), condition))
            loss.mean().backward()
            for_judge.step()
            for_generator.zero_grad()
            error = (fake - real)[:redrawn].abs().mean((1, 2, 3)).sum() / len(batch)
            loss = functional.softplus(-judge(fake, condition)).mean() + settings.reconstruction * error
            loss.backward(inputs=list(generator.parameters()))
            for_generator.step()
            self._generator.update_parameters(generator)
        self._generator.eval()

    def _noise(self, count: int) -> Tensor:
        return torch.randn(count, self._length, device=device())

    def _condition(self, rows: Floats, labels: Ints) -> Tensor:
        # Scaled so that a wide table does not drown the leaf.
        parts = [np.eye(self._leaves)[labels] * 3, rows / math.sqrt(max(rows.shape[1], 1))]
        return torch.from_numpy(np.hstack(parts)).float().to(device())

    @torch.no_grad()
    def draw(self, rows: Floats, labels: Ints) -> Pixels:
        """(rows, size, size): a film for each row and its leaf."""
        drawn = (
            self._generator(part, self._noise(len(part)))[:, 0] for part in self._condition(rows, labels).split(32)
        )
        return torch.cat([((part + 1) * 127.5).round().byte().cpu() for part in drawn]).numpy()
