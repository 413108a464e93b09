"""Joint fusion (Khan et al., "Using a Deep Learning Model to Explore the Impact of Clinical Data on COVID-19
Diagnosis Using Chest X-ray"): a clinical network, an EfficientNet, and the two inputs fused.

Only the trunk's last block is trained, unless `joint.fine_tune` is set. docs/joint.md lists the departures.
"""

from typing import Annotated

from pydantic import Field
from pydantic import PositiveInt as Count

from cxrfusion.features.extractor import FRONT, POOLED, Extractor
from cxrfusion.features.names import trunk_words
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.contract import Approach, Learner
from cxrfusion.pipeline.parameters import (
    Augmentation,
    BlockSchedule,
    Parameters,
    Rate,
    Side,
)


class Settings(BlockSchedule):
    backbone: str
    size: Side
    fine_tune: bool
    views: Annotated[int, Field(ge=0)]
    clinical_blocks: list[Count]
    clinical_epochs: Count
    film_layers: list[Count]
    dropout: Rate
    alone: bool
    augmentation: Augmentation


class Joint(Approach[Settings]):
    settings_type = Settings

    @property
    def fine_tunes(self) -> bool:
        return self.sees_films and self.settings.fine_tune

    def networks(self) -> list[str]:
        return [self.settings.backbone] * self.sees_films

    def extractors(self) -> list[Extractor]:
        if not self.sees_films or self.fine_tunes:
            return []
        settings = self.settings
        output = FRONT if settings.block_epochs else POOLED
        plain = Extractor(trunk=self.trunk(settings.backbone), output=output, size=settings.size)
        views = ({"augmentation": settings.augmentation, "view": view + 1} for view in range(settings.views))
        return [plain, *(plain.model_copy(update=each) for each in views)]

    def variants(self) -> dict[str, Configuration]:
        return self.config.each_modality_alone() if self.settings.alone else {}

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        film = trunk_words(settings.backbone, settings.size, settings.fine_tune, settings.block_epochs)
        return f"a dense network on {self.what_it_sees(film)}"

    def learner(self) -> Learner:
        from cxrfusion.approaches.joint.learner import JointLearner

        return JointLearner(self)
