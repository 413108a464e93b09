"""Synthetic table rows from CTGAN (Xu et al., NeurIPS 2019), conditioned on the leaf.

The networks and the gradient penalty are the ctgan library's. Its `fit` conditions on a random discrete
column at each step and so cannot be asked for rows of one class; the loop here always conditions on the leaf.
The paper fits a CTGAN for each class. One for all lets a rare leaf borrow from the others.
By default the generator retouches a sketch, since from noise it needs thousands of steps to relate a table's columns.
"""

import warnings
from collections import defaultdict

import numpy as np
import torch
from ctgan.synthesizers.ctgan import Discriminator, Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.parameters import Ctgan
from cxrfusion.pipeline.runtime import device, progress, seed_torch
from cxrfusion.synthesis.copula import BORROWED, sketch_rows
from cxrfusion.synthesis.sampling import leaf_batches

_REACH = 4  # standard deviations of a mode that tanh's range covers
_TEMPERATURE = 0.2
_MOST_FOR_MODES = 1000
_RAREST = 1e-4  # added to a choice's frequency
_HOLD = 10  # weight of staying near the sketch, without which a short run does it harm


class ModeCoding:
    """CTGAN's mode-specific normalisation: a number is a choice of mode and an offset from that mode.

    The offsets come first. The choices follow, grouped by their number of options, so that one softmax
    serves hundreds of columns.
    """

    def __init__(self, rows: Floats, level_counts: list[int], modes: int, seed: int) -> None:
        self.values = [np.unique(column) for column in rows.T]
        self.centre, self.spread = rows.mean(axis=0), rows.std(axis=0) + 1e-9
        self.mixtures: dict[int, GaussianMixture] = {}
        self.by_width: dict[int, list[int]] = defaultdict(list)
        sample = self._standard(np.random.default_rng(seed).permutation(rows))
        for column, levels in enumerate(level_counts):
            if not levels:
                levels = min(modes, len(np.unique(sample[:_MOST_FOR_MODES, column])))
                mixture = GaussianMixture(levels, covariance_type="spherical", reg_covar=1e-4, random_state=seed)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    self.mixtures[column] = mixture.set_params(init_params="k-means++", max_iter=20).fit(
                        sample[:_MOST_FOR_MODES, [column]]
                    )
            self.by_width[levels].append(column)

    def _standard(self, rows: Floats) -> Floats:
        return (rows.astype(float) - self.centre) / self.spread

    def _mode(self, column: int, choice: Ints) -> tuple[Floats, Floats]:
        mixture = self.mixtures[column]
        return mixture.means_[choice, 0], _REACH * np.sqrt(mixture.covariances_[choice])

    def encode(self, rows: Floats, rng: np.random.Generator) -> Floats:
        choices, standard = np.zeros(rows.shape, int), self._standard(rows)
        offsets = np.empty((len(rows), len(self.mixtures)))
        for column in range(rows.shape[1]):
            if column not in self.mixtures:
                choices[:, column] = rows[:, column]
        for place, (column, mixture) in enumerate(self.mixtures.items()):
            cumulative = mixture.predict_proba(standard[:, [column]]).cumsum(axis=1)
            choices[:, column] = (cumulative[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
            mean, reach = self._mode(column, choices[:, column])
            offsets[:, place] = np.clip((standard[:, column] - mean) / reach, -0.99, 0.99)
        hot = [np.eye(width)[choices[:, columns]].transpose(0, 2, 1) for width, columns in self.by_width.items()]
        return np.hstack([offsets, *(each.reshape(len(rows), -1) for each in hot)]).astype(np.float32)

    def _parts(self, raw: Tensor) -> tuple[Tensor, list[Tensor]]:
        """(rows, numeric columns), and for each width (rows, width, columns)."""
        sizes = [width * len(columns) for width, columns in self.by_width.items()]
        offsets, *choices = raw.split([len(self.mixtures), *sizes], dim=1)
        return offsets, [part.unflatten(1, (width, -1)) for part, width in zip(choices, self.by_width, strict=True)]

    def activate(self, raw: Tensor) -> Tensor:
        gumbel = -(-torch.rand_like(raw).clamp_min(1e-20).log()).log()
        choices = self._parts((raw + gumbel) / _TEMPERATURE)[1]
        return torch.cat([self._parts(raw)[0].tanh(), *(each.softmax(1).flatten(1) for each in choices)], dim=1)

    def inactive(self, activated: Tensor) -> Tensor:
        """The raw output that gives these offsets, and these choices' frequencies."""
        offsets, choices = activated.split([len(self.mixtures), activated.shape[1] - len(self.mixtures)], 1)
        return torch.cat([offsets.atanh(), (choices + _RAREST).log()], 1)

    def decode(self, activated: Tensor) -> Floats:
        offsets, choices = self._parts(activated.cpu())
        rows = np.empty((len(activated), len(self.centre)))
        for part, columns in zip(choices, self.by_width.values(), strict=True):
            rows[:, columns] = part.argmax(1).numpy()
        for place, column in enumerate(self.mixtures):
            mean, reach = self._mode(column, rows[:, column].astype(int))
            drawn = (mean + reach * offsets[:, place].numpy()) * self.spread[column] + self.centre[column]
            # The nearest value that the column has, so that a count stays whole and a lab in its range.
            values = self.values[column]
            rows[:, column] = values[np.searchsorted((values[1:] + values[:-1]) / 2, drawn)]
        return rows.astype(np.float32)


def synthetic_rows(
    rows: Floats, labels: Ints, level_counts: list[int], wanted: Ints, settings: Ctgan, seed: int
) -> Floats:
    """A row for each wanted label. `rows` is the completed (cases, columns) table of the training patients."""
    seed_torch(seed)
    coding = ModeCoding(rows, level_counts, settings.modes, seed)
    rng, is_sketched = np.random.default_rng(seed), settings.generator == "sketch"
    real = torch.from_numpy(coding.encode(rows, rng)).to(device())
    conditions = torch.eye(int(labels.max()) + 1, device=device())
    hidden, inputs = (settings.width, settings.width), settings.noise + len(conditions) + real.shape[1] * is_sketched
    generator = Generator(inputs, hidden, real.shape[1]).to(device())
    critic = Discriminator(real.shape[1] + len(conditions), hidden, settings.pac).to(device())
    nn.init.zeros_(generator.seq[-1].weight)
    nn.init.zeros_(generator.seq[-1].bias)
    batches = leaf_batches(labels, settings.steps, settings.batch_size)
    # The generator learns the difference from a start: a sketch for each row, or else its leaf's frequencies.
    leaves = np.append(labels, wanted)
    if is_sketched:
        starts = torch.from_numpy(coding.encode(sketch_rows(rows, labels, level_counts, leaves, rng), rng)).to(device())
    else:
        own = conditions[labels.tolist()]
        starts = ((own.T @ real + BORROWED * real.mean(0)) / (own.sum(0)[:, None] + BORROWED))[leaves.tolist()]
    leaf = conditions[leaves.tolist()]
    average = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.98))

    def draw(network: nn.Module, which: Tensor) -> tuple[Tensor, Tensor]:
        noise = torch.randn(len(which), settings.noise, device=device())
        change = network(torch.cat([noise, leaf[which], *[starts[which]] * is_sketched], 1))
        return torch.cat([coding.activate(coding.inactive(starts[which]) + change), leaf[which]], 1), change

    for_generator, for_critic = (
        torch.optim.Adam(each.parameters(), settings.learning_rate, (0.5, 0.9), weight_decay=1e-6, fused=True)
        for each in (generator, critic)
    )
    for batch in progress(batches, "CTGAN steps", after=30):
        true, (fake, change) = torch.cat([real[batch], leaf[batch]], 1), draw(generator, batch)
        fixed = fake.detach().requires_grad_()
        penalty = critic.calc_gradient_penalty(true, fixed, device(), settings.pac)
        for_critic.zero_grad()
        (critic(fixed).mean() - critic(true).mean() + penalty).backward(inputs=list(critic.parameters()))
        for_critic.step()
        for_generator.zero_grad()
        (_HOLD * is_sketched * change.square().mean() - critic(fake).mean()).backward(
            inputs=list(generator.parameters())
        )
        for_generator.step()
        average.update_parameters(generator)

    with torch.no_grad():
        return coding.decode(draw(average.eval(), torch.arange(len(labels), len(leaves)))[0][:, : real.shape[1]])
