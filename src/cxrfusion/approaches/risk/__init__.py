"""Risk from VGG-16 features and clinical data ("Efficient clinical decision-making process via AI-based multimodal
data fusion"): a mutual-information ranking, its top N columns, random oversampling and XGBoost stumps.

docs/risk.md lists the departures.
"""

from typing import Annotated, Literal

from pydantic import Field
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from cxrfusion.features.extractor import Extractor
from cxrfusion.features.names import trunk_words
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.contract import Approach, Learner
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import (
    Parameters,
    Share,
    Side,
)


class Settings(Section):
    backbone: Annotated[str, Field(pattern="^vgg")]
    layer: Literal["fc6", "fc7", "fc8"]
    size: Side
    step: Count | None
    inner_folds: Annotated[int, Field(ge=2)]
    trees: Count
    depth: Count
    subsample: Share
    learning_rate: Positive
    bins: Annotated[int, Field(ge=2)]
    alone: bool


class Risk(Approach[Settings]):
    settings_type = Settings
    imputes = False

    def extractors(self) -> list[Extractor]:
        settings = self.settings
        return [
            Extractor(trunk=self.trunk(settings.backbone), output=settings.layer, size=settings.size)
        ] * self.sees_films

    def variants(self) -> dict[str, Configuration]:
        return self.config.each_modality_alone() if self.settings.alone else {}

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        layer = f"layer {settings.layer} of {trunk_words(settings.backbone, settings.size)}"
        return (
            f"XGBoost ({settings.trees} trees of depth {settings.depth}) with random oversampling, on the columns of "
            f"{self.what_it_sees(layer, 'the table, with missing values coded,')} that ranked highest by mutual "
            f"information, their number chosen on {settings.inner_folds} inner folds"
        )

    def learner(self) -> Learner:
        from cxrfusion.approaches.risk.learner import RiskLearner

        return RiskLearner(self)
