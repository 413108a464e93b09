"""The hierarchical multimodal classifier ("COVID-19 Hierarchical Classification Using a Deep Learning Multi-Modal").

A timm trunk is frozen unless `model.fine_tune` is set. docs/hierarchical.md lists every departure.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cxrfusion.approaches.hierarchical.networks import SMALL, Branching, HierarchicalNetwork, Shared
from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.layers import FilmEncoder
from cxrfusion.approaches.neural import NeuralApproach, down_the_tree
from cxrfusion.approaches.training import Examples, Loss, cross_entropy, fit_network
from cxrfusion.core import parameters
from cxrfusion.core.arrays import Ints
from cxrfusion.core.runtime import seed_torch
from cxrfusion.features.extract import extract
from cxrfusion.features.extractor import Extractor
from cxrfusion.features.trunks import TrunkNetwork
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.resample import oversample, smote


class Settings(parameters.Hierarchical):
    backbone: str
    fine_tune: bool
    synthesis: parameters.Synthesis


def loss_weights(phase: int, focus: float) -> dict[int, float]:
    """Each decision's weight while decision `phase` is learnt: the earlier ones share what it leaves."""
    earlier = dict.fromkeys(range(phase), (1 - focus) / max(phase, 1)) if focus < 1 else {}
    return earlier | {phase: focus if earlier else 1}


class Hierarchical(NeuralApproach[Settings]):
    settings_type = Settings
    top_down = True
    network: HierarchicalNetwork

    @classmethod
    def settings_in(cls, parameters: parameters.Parameters, name: str) -> dict[str, Any]:
        model = parameters.model.model_dump(include={"backbone", "fine_tune"})
        return super().settings_in(parameters, name) | model | {"synthesis": parameters.synthesis.model_dump()}

    @property
    def _small(self) -> bool:
        return self.sees_films and self.settings.backbone in SMALL

    @property
    def _learns_from_pixels(self) -> bool:
        return self._small or (self.sees_films and self.settings.fine_tune)

    def networks(self) -> list[str]:
        return [self.settings.backbone] if self.sees_films and not self._small else []

    def extractors(self) -> list[Extractor]:
        if self._learns_from_pixels:
            return []
        return [Extractor(trunk=self.trunk(name), size=self.settings.size) for name in self.networks()]

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        if self._learns_from_pixels:
            return [
                inputs.pixels(self.settings.small_size if self._small else self.settings.size),
                inputs.components,
            ]
        return [inputs.extracted(self.extractors()), inputs.components]

    def _build(self, widths: Sequence[int]) -> HierarchicalNetwork:
        settings = self.settings
        body: Branching | Shared
        if self._small:
            body = Branching(settings.backbone, self.tree)
        elif self._learns_from_pixels:
            trunk = TrunkNetwork(self.trunk(settings.backbone), settings.size, self.setup.weights)
            body = Shared(FilmEncoder(widths[0], trunk), self.tree)
        else:
            body = Shared(FilmEncoder(widths[0]), self.tree)
        return HierarchicalNetwork(body, self.tree, widths[1], settings.hidden, settings.dropout)

    def leaf_log_probabilities(self, logits: Tensor) -> Tensor:
        return down_the_tree(logits, self.tree)

    def _train(self, task: Task, train: Examples, validation: Examples) -> None:
        train = self._balanced(task, train)
        seed_torch(task.seed)  # building a trunk for the synthetic films may or may not have drawn numbers
        schedule = self.settings
        if self.sees_table:
            schedule = schedule.model_copy(update={"patience": schedule.patience_with_table})
        self.findings["loss"] = {}
        for phase, decision in enumerate(self.tree.decisions):
            # On a frozen trunk the heads share nothing, so an earlier one has nothing to lose and is left as it is.
            weights = loss_weights(phase, self.settings.focus if self._learns_from_pixels else 1)
            self.network.active = list(weights)
            reached = np.any([self.tree.decisions[index].branch_of_leaf >= 0 for index in weights], axis=0)
            own, held = (each.where(reached[each.labels]) for each in (train, validation))
            curve = fit_network(self.network, own, held, partial(self._loss, weights), schedule)
            self.findings["loss"][decision.name] = curve
        self.network.active = list(range(len(self.tree.decisions)))

    def _loss(self, weights: dict[int, float], labels: Ints) -> Loss:
        terms = []
        for index, weight in weights.items():
            decision = self.tree.decisions[index]
            taken = decision.branch_of_leaf[labels]
            loss = cross_entropy(taken[taken >= 0], len(decision.branches), self.settings.synthesis.method != "none")
            terms.append((torch.from_numpy(decision.branch_of_leaf), loss, weight / max((taken >= 0).mean(), 1e-9)))
        sizes = [len(self.tree.decisions[index].branches) for index in weights]

        def total(logits: Tensor, leaves: Tensor) -> Tensor:
            result = logits.sum() * 0
            for (branch_of_leaf, loss, weight), part in zip(terms, logits.split(sizes, 1), strict=True):
                branch = branch_of_leaf.to(leaves.device)[leaves]
                if (here := branch >= 0).any():
                    result = result + weight * here.float().mean() * loss(part[here], branch[here])
            return result

        return total

    def _balanced(self, task: Task, train: Examples) -> Examples:
        synthesis = self.settings.synthesis
        if synthesis.method == "gan" and task.synthetic:
            made = task.synthetic.inputs
            features = {
                each.key: extract(each, made.films, self.setup.weights) for each in self.extractors() if made.films
            }
            return train.plus(Examples(self.arrays(replace(made, features=features)), task.synthetic.labels))
        wanted = labels_to_add(self.tree, train.labels, synthesis.max_ratio)
        if synthesis.method == "oversample":
            return train.plus(train.where(oversample(train.labels, wanted, task.seed)))
        if synthesis.method == "smote":
            return train.plus(
                Examples(smote(train.arrays, train.labels, wanted, synthesis.neighbours, task.seed), wanted)
            )
        return train
