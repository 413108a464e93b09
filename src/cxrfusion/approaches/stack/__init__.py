"""The project's own approach: linear models on several frozen trunks, three models of the table, and a blend of them.

docs/stack.md describes it.
"""

from typing import Annotated, Self

from pydantic import Field, model_validator
from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from cxrfusion.features.extractor import ZONES, Extractor, trunk_name
from cxrfusion.features.names import network_words
from cxrfusion.models.contract import Approach, Changes, Learner
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import (
    Choices,
    Distinct,
    Parameters,
    Side,
)

Penalty = Annotated[float, Field(ge=0.01)]


class Settings(Section):
    members: Distinct[str]
    plain_members: Distinct[str]
    size: Side
    film_penalty: Penalty
    table_penalties: Choices[Penalty]
    trees: Count
    depth: Count
    learning_rate: Positive
    inner_folds: Annotated[int, Field(ge=2)]
    forest_trees: Annotated[int, Field(ge=0)] = 0
    trends: bool = False

    @model_validator(mode="after")
    def _has_a_trunk(self) -> Self:
        if not self.members + self.plain_members:
            raise ValueError("name a trunk under members or plain_members")
        return self


class Stack(Approach[Settings]):
    settings_type = Settings
    imputes = False
    tolerates_gaps = True
    takes_weights = True
    calibrated = True
    is_reference = True
    on_findings = (
        ". Its ridge regressions also learnt from the other findings, by their correlations in the training set"
    )

    def film_members(self) -> dict[str, tuple[str, bool]]:
        """By title, each one's trunk and whether it sees the enhanced film."""
        if not self.sees_films:
            return {}
        enhanced = {name: (trunk_name(name), True) for name in self.settings.members}
        return enhanced | {f"{name} (plain)": (trunk_name(name), False) for name in self.settings.plain_members}

    def extractors(self) -> list[Extractor]:
        return [
            Extractor(trunk=self.trunk(name), output=ZONES, size=self.settings.size, enhanced=enhanced)
            for name, enhanced in self.film_members().values()
        ]

    def ablations(self) -> dict[str, dict[str, Changes]]:
        lists = self.settings.model_dump(include={"members", "plain_members"})
        without = {
            f"without {name}{' (plain)' * (key != 'members')}": {
                "stack": {key: [each for each in names if each != name]}
            }
            for key, names in lists.items()
            for name in names
        }
        return {"backbone": without if len(self.film_members()) > 1 else {}}

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        members = self.film_members().values()
        trunks = ", ".join(network_words(name) + " without enhancement" * (not enhanced) for name, enhanced in members)
        forest = f", extremely randomised trees ({settings.forest_trees})" * bool(settings.forest_trees)
        trends = ". If a test was summarised by its first and last value, they also saw the change" * settings.trends
        seen = self.what_it_sees(
            f"ridge regressions on the features of frozen networks at {settings.size} px ({trunks}), pooled at several "
            f"depths over the whole film and by zone{',' * self.sees_table}",
            f"ridge regression{forest} and XGBoost ({settings.trees} trees of depth {settings.depth}, with a learning "
            f"rate of {settings.learning_rate:g}) on the table without imputation, and on which of its values were "
            f"missing{trends}",
        )
        return (
            f"a blend, with weights not below zero, of {seen}. It trained on the whole training set, and its blend and "
            "calibration were fitted on predictions for patients left out of each member in turn"
        )

    def learner(self) -> Learner:
        from cxrfusion.approaches.stack.learner import StackLearner

        return StackLearner(self)
