"""The hierarchical multimodal classifier ("COVID-19 Hierarchical Classification Using a Deep Learning Multi-Modal").

Only a timm trunk's last block is trained, unless `model.fine_tune` is set. docs/hierarchical.md lists every departure.
"""

from typing import Any

from pydantic import PositiveInt as Count

from cxrfusion.features.extractor import FRONT, POOLED, Extractor
from cxrfusion.features.names import network_words, trunk_words
from cxrfusion.models.contract import Approach, Changes, Learner
from cxrfusion.pipeline.documents import validate
from cxrfusion.pipeline.parameters import (
    BlockSchedule,
    Parameters,
    Rate,
    Share,
    Side,
    Synthesis,
)

SMALL = ("vgg_like", "resnet_like")
_BALANCING = {
    "gan": "loss weights",
    "smote": "SMOTE and loss weights",
    "oversample": "random oversampling and loss weights",
    "weights": "loss weights",
    "none": "nothing",
}


class OwnSection(BlockSchedule):
    patience_with_table: Count
    size: Side
    small_size: Side
    hidden: Count
    vgg_like_layers: Count = 1
    dropout: Rate
    focus: Share


class Settings(OwnSection):
    backbone: str
    fine_tune: bool
    synthesis: Synthesis


class Hierarchical(Approach[Settings]):
    settings_type = Settings
    top_down = True
    ablated_first = True

    @classmethod
    def settings_in(cls, parameters: Parameters, name: str) -> dict[str, Any]:
        own = validate(parameters.sections[name], OwnSection, "params.yaml", name).model_dump()
        model = parameters.model.model_dump(include={"backbone", "fine_tune"})
        return own | model | {"synthesis": parameters.synthesis.model_dump()}

    @property
    def is_small(self) -> bool:
        return self.sees_films and self.settings.backbone in SMALL

    @property
    def learns_from_pixels(self) -> bool:
        return self.is_small or (self.sees_films and self.settings.fine_tune)

    def networks(self) -> list[str]:
        return [self.settings.backbone] if self.sees_films and not self.is_small else []

    def extractors(self) -> list[Extractor]:
        if self.learns_from_pixels:
            return []
        output = FRONT if self.settings.block_epochs else POOLED
        return [Extractor(trunk=self.trunk(name), output=output, size=self.settings.size) for name in self.networks()]

    def wants_synthetic_cases(self) -> bool:
        return self.settings.synthesis.method == "gan"

    def ablations(self) -> dict[str, dict[str, Changes]]:
        backbones = ("resnet18", "vgg11", "resnet_like", "vgg_like") if self.sees_films else ()
        return {
            "backbone": {name: {"model": {"backbone": name}} for name in backbones if name != self.settings.backbone},
            "synthesis": {
                f"synthesis {method}": {"synthesis": {"method": method}}
                for method in _BALANCING
                if method != self.settings.synthesis.method
            },
        }

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        film = trunk_words(settings.backbone, settings.size, settings.fine_tune, settings.block_epochs)
        film = f"a {network_words(settings.backbone)} network at {settings.small_size} px" if self.is_small else film
        seen = self.what_it_sees(film, "the table's principal components" if parameters.impute.pca else "the table")
        balancing = _BALANCING[settings.synthesis.method]
        return f"one head for each decision of the tree, on {seen}, with classes balanced by {balancing}"

    def learner(self) -> Learner:
        from cxrfusion.approaches.hierarchical.learner import HierarchicalLearner

        return HierarchicalLearner(self)
