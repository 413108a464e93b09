"""Training one decision after another, on balanced classes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cxrfusion.approaches.hierarchical import Hierarchical, Settings
from cxrfusion.approaches.hierarchical.networks import Branching, HierarchicalNetwork, Shared
from cxrfusion.features.extract import extract
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.layers import FilmEncoder
from cxrfusion.models.neural import NeuralLearner, down_the_tree
from cxrfusion.models.training import Examples, Loss, cross_entropy
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.resample import oversample, smote


def loss_weights(phase: int, focus: float) -> dict[int, float]:
    """Each decision's weight while decision `phase` is learnt: the earlier ones share what it leaves."""
    earlier = dict.fromkeys(range(phase), (1 - focus) / max(phase, 1)) if focus < 1 else {}
    return earlier | {phase: focus if earlier else 1}


class HierarchicalLearner(NeuralLearner[Settings]):
    approach: Hierarchical
    network: HierarchicalNetwork

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        if self.approach.learns_from_pixels:
            return [
                inputs.pixels(self.settings.small_size if self.approach.is_small else self.settings.size),
                inputs.components,
            ]
        return [inputs.extracted(self.approach.extractors()), inputs.components]

    def _build(self, widths: Sequence[int]) -> HierarchicalNetwork:
        settings = self.settings
        body: Branching | Shared
        if self.approach.is_small:
            body = Branching(settings.backbone, self.tree)
        else:
            body = Shared(FilmEncoder(widths[0], self._trained_trunk(settings.size)), self.tree)
        layers = settings.vgg_like_layers if self.approach.is_small and settings.backbone == "vgg_like" else 1
        return HierarchicalNetwork(body, self.tree, widths[1], [settings.hidden] * layers, settings.dropout)

    def leaf_log_probabilities(self, logits: Tensor) -> Tensor:
        return down_the_tree(logits, self.tree)

    def _train(self, known: KnownCases, train: Examples, validation: Examples) -> None:
        schedule, is_shared = self.settings, self.approach.learns_from_pixels or self.trains_block
        if self.approach.sees_table:
            schedule = schedule.model_copy(update={"patience": schedule.patience_with_table})
        for phase, decision in enumerate(self.tree.decisions):
            # On a frozen trunk the heads share nothing, so an earlier one has nothing to lose and is left as it is.
            weights = loss_weights(phase, self.settings.focus if is_shared else 1)
            self.network.active = list(weights)
            reached = np.any([self.tree.decisions[index].branch_of_leaf >= 0 for index in weights], axis=0)
            own = [each.where(reached[each.labels]) for each in (train, validation)]
            self._learn(decision.name, self.network, own, partial(self._loss, weights), schedule)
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

    def _balanced(self, known: KnownCases, train: Examples) -> Examples:
        synthesis = self.settings.synthesis
        if synthesis.method == "gan" and known.synthetic:
            made = known.synthetic.inputs
            for extractor in self.approach.extractors():
                if made.films and extractor.key not in made.features:  # kept for this fold's other fits
                    made.features[extractor.key] = extract(extractor, made.films, self.approach.config.weights)
            return train.plus(Examples(self.arrays(made), known.synthetic.labels))
        wanted = labels_to_add(self.tree, train.labels, synthesis.max_ratio)
        if synthesis.method == "oversample":
            return train.plus(train.where(oversample(train.labels, wanted, known.seed)))
        if synthesis.method == "smote":
            return train.plus(
                Examples(smote(train.arrays, train.labels, wanted, synthesis.neighbours, known.seed), wanted)
            )
        return train
