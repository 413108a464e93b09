"""Training loops over a DataLoader, for the classifiers and for the conditional GAN."""

import copy
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset, TensorDataset, WeightedRandomSampler

from cxrfusion.pipeline.parameters import Cgan, Schedule
from cxrfusion.synthesis.paper_cgan import Discriminator, Generator


class _Cases(Dataset):
    def __init__(self, inputs: np.ndarray, labels: np.ndarray, transform: Callable[[Tensor], Tensor] | None) -> None:
        self.inputs, self.labels, self.transform = torch.tensor(inputs).float(), torch.tensor(labels), transform

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return self.transform(self.inputs[index]) if self.transform else self.inputs[index], self.labels[index]


def dense(*widths: int, dropout: float = 0, every: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for number, (before, after) in enumerate(pairwise(widths), 1):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout * (number % every == 0))]
        nn.init.xavier_uniform_(layers[-3].get_parameter("weight"))
    return nn.Sequential(*layers[:-2])


@torch.no_grad()
def predict(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    return torch.cat([network.eval()(part) for part in torch.tensor(inputs).float().split(256)]).softmax(1).numpy()


def fit(
    network: nn.Module,
    train: tuple[np.ndarray, np.ndarray],
    validation: tuple[np.ndarray, np.ndarray],
    schedule: Schedule,
    balanced: bool = False,
    method: type[torch.optim.Adam | torch.optim.Adamax] = torch.optim.Adam,
    transform: Callable[[Tensor], Tensor] | None = None,
) -> nn.Module:
    def weights(labels: np.ndarray) -> Tensor | None:
        return 1 / torch.tensor(np.bincount(labels, minlength=train[1].max() + 1)).clamp(1) if balanced else None

    loader = DataLoader(_Cases(*train, transform), schedule.batch_size, shuffle=True)
    optimiser = method(network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=schedule.scheduler_patience)
    criterion, least, best, waited = nn.CrossEntropyLoss(weights(train[1])), np.inf, network, 0
    for _ in range(schedule.epochs):
        network.train()
        for inputs, labels in loader:
            optimiser.zero_grad()
            criterion(network(inputs), labels).backward()
            optimiser.step()
        logged = torch.tensor(predict(network, validation[0])).clamp(1e-12).log()
        loss = float(functional.nll_loss(logged, torch.tensor(validation[1]), weights(validation[1])))
        scheduler.step(loss)
        least, best, waited = (loss, copy.deepcopy(network), 0) if loss < least else (least, best, waited + 1)
        if waited >= schedule.patience:
            break
    return best


def film_gan(
    films: np.ndarray, conditions: np.ndarray, labels: np.ndarray, settings: Cgan
) -> Callable[[np.ndarray], np.ndarray]:
    """Train our own generator and discriminator, and return what draws a film for each condition."""
    real_films = torch.tensor(films)[:, None] / 127.5 - 1
    codes = torch.pca_lowrank(real_films.flatten(1), settings.noise)[0] * len(films) ** 0.5
    counts = np.bincount(labels)[labels]
    sampler = WeightedRandomSampler(np.log1p(counts) / counts, settings.steps * settings.batch_size)
    cases = TensorDataset(real_films, torch.tensor(conditions).float(), codes)
    generator = Generator(conditions.shape[1], real_films.mean(0)[0], settings)
    judge = Discriminator(conditions.shape[1], settings)
    average = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.95))
    drawing = torch.optim.Adam(generator.parameters(), settings.learning_rate, (settings.beta1, 0.999))
    judging = torch.optim.Adam(judge.parameters(), settings.learning_rate, (settings.beta1, 0.999))
    redrawn = settings.batch_size * 3 // 4
    for real, condition, code in DataLoader(cases, settings.batch_size, sampler=sampler):
        fake = generator(condition, torch.cat([code[:redrawn], torch.randn_like(code[redrawn:])]))
        judging.zero_grad()
        verdicts = torch.cat([-judge(real, condition), judge(fake.detach(), condition)])
        (2 * functional.softplus(verdicts).mean()).backward()
        judging.step()
        drawing.zero_grad()
        error = 0.75 * functional.l1_loss(fake[:redrawn], real[:redrawn])
        (functional.softplus(-judge(fake, condition)).mean() + settings.reconstruction * error).backward()
        drawing.step()
        average.update_parameters(generator)

    @torch.no_grad()
    def draw(wanted: np.ndarray) -> np.ndarray:
        drawn = average.eval()(torch.tensor(wanted).float(), torch.randn(len(wanted), settings.noise))
        return ((drawn[:, 0] + 1) * 127.5).round().byte().numpy()

    return draw
