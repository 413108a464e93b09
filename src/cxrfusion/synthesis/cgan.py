"""A conditional GAN that is fitted in seconds. Its generator retouches a sketch, and its critic sees a frozen
trunk's features (Sauer et al., "Projected GANs converge faster", NeurIPS 2021)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cxrfusion.features.embed import frozen
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.pipeline.arrays import Floats, Ints, Pixels
from cxrfusion.pipeline.parameters import Cgan
from cxrfusion.pipeline.runtime import device, mixed_precision, progress, seed_torch
from cxrfusion.synthesis.sampling import leaf_batches
from cxrfusion.synthesis.sketches import Sketcher

_REMEMBERED = 2  # batches of the generator's that the critic sees; older ones make it overshoot
_CRITIC_BATCH, _CRITIC_WIDTH, _CRITIC_RATE = 128, 128, 0.001
_ADVERSARIAL = 0.05  # its weight beside the matching of each leaf's mean features
_HOLD = 5  # and that of staying near the sketch


class _Retoucher(nn.Module):
    """Three convolutions at full size, which leave no chequers. It starts by changing nothing."""

    def __init__(self, leaves: int, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, width, 5, padding=2, padding_mode="replicate")
        self.by_leaf = nn.Linear(leaves, 2 * width, bias=False)
        self.second, self.last = nn.Conv2d(width, width, 3, padding=2, dilation=2), nn.Conv2d(width, 1, 3, padding=1)
        for parameter in (*self.by_leaf.parameters(), *self.last.parameters()):
            nn.init.zeros_(parameter)
        self.to(memory_format=torch.channels_last)

    def forward(self, sketches: Tensor, leaves: Tensor) -> Tensor:
        gain, offset = self.by_leaf(leaves)[..., None, None].chunk(2, 1)
        maps = functional.leaky_relu(self.first(4 * sketches - 2) * (1 + gain) + offset, 0.2)
        change = self.last(functional.leaky_relu(self.second(maps), 0.2))
        # The trunk hardly minds brightness, which would so drift, and mark the synthetic films.
        return (sketches + (change - change.mean((2, 3), keepdim=True)) / 4).clamp(0, 1)


class FilmGan:
    def __init__(self, sketcher: Sketcher, leaves: int, settings: Cgan, seed: int) -> None:
        seed_torch(seed)
        self._sketcher, self._settings, self._leaves = sketcher, settings, torch.eye(leaves, device=device())
        self._seed, self._retoucher = seed, _Retoucher(leaves, settings.width).to(device())

    def fit(self, features: Floats, rows: Floats, labels: Ints, extractor: Extractor, weights: Weights) -> "FilmGan":
        """`features` are the extractor's, of some real films. `rows` and `labels` are those cases'."""
        assert extractor.trunk
        settings, trunk = self._settings, frozen(extractor.trunk, extractor.size, weights, extractor.output)
        seed_torch(self._seed)  # the trunk may or may not have been built just now
        real, leaves = torch.from_numpy(features).to(device()), self._leaves[labels.tolist()]
        centre, spread = real.mean(0), real.std(0) + real.std(0).mean() + 1e-12
        real = (real - centre) / spread
        means = leaves.T @ real / leaves.sum(0)[:, None].clamp_min(1)
        critic = nn.Sequential(
            nn.Linear(real.shape[1], _CRITIC_WIDTH), nn.LeakyReLU(0.2), nn.Linear(_CRITIC_WIDTH, len(self._leaves))
        ).to(device())
        for_critic = torch.optim.Adam(critic.parameters(), _CRITIC_RATE, (settings.beta1, 0.99), weight_decay=0.01)
        for_generator = torch.optim.Adam(self._retoucher.parameters(), settings.learning_rate, (settings.beta1, 0.99))
        slowing = torch.optim.lr_scheduler.LinearLR(for_generator, 1, 0.1, settings.steps)

        def doubt(seen: Tensor, own: Tensor, sign: int) -> Tensor:
            return functional.softplus(-sign * (critic(seen) * own).sum(1)).mean()

        past, past_leaves = real[:0], leaves[:0]
        for batch in progress(leaf_batches(labels, settings.steps, settings.batch_size), "CGAN steps", after=60):
            sketches, own = self._sketches(rows[batch.numpy()], labels[batch.numpy()]), leaves[batch]
            films = self._retoucher(sketches, own)
            with mixed_precision(extractor.trunk.bfloat16):
                fake = (trunk(films) - centre) / spread
            kept = _REMEMBERED * len(batch)
            past, past_leaves = torch.cat([fake.detach(), past])[:kept], torch.cat([own, past_leaves])[:kept]
            for shown in leaf_batches(labels, 2, _CRITIC_BATCH):
                for_critic.zero_grad()
                (doubt(real[shown], leaves[shown], 1) + doubt(past, past_leaves, -1)).backward()
                for_critic.step()
            # A film is moved against the error of its leaf's other films. With its own, all would become the mean.
            others = own @ past_leaves.T - torch.eye(len(own), len(past), device=device())
            error = others @ (past - past_leaves @ means) / others.sum(1, keepdim=True).clamp_min(1)
            for_generator.zero_grad()
            held = _HOLD * (films - sketches).square().mean()
            ((fake * error).mean() + _ADVERSARIAL * doubt(fake, own, 1) + held).backward()
            for_generator.step()
            slowing.step()
        return self

    def _sketches(self, rows: Floats, labels: Ints) -> Tensor:
        return torch.from_numpy(self._sketcher.draw(rows, labels)).to(device())[:, None]

    @torch.no_grad()
    def draw(self, rows: Floats, labels: Ints) -> Pixels:
        """(rows, size, size): a film for each row and its leaf."""
        parts = (slice(start, start + 16) for start in range(0, len(labels), 16))
        drawn = (
            self._retoucher(self._sketches(rows[part], labels[part]), self._leaves[labels[part].tolist()])
            for part in parts
        )
        return torch.cat([(part[:, 0] * 255).round().byte().cpu() for part in drawn]).numpy()
