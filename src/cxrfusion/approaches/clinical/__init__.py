"""A model that can be printed: a sparse logistic regression on the table. docs/clinical.md describes it."""

from typing import Annotated

from pydantic import Field
from pydantic import PositiveInt as Count

from cxrfusion.models.contract import Approach, Learner
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import Parameters


class Settings(Section):
    variables: Annotated[Count, Field(le=50)]
    curves: bool
    inner_folds: Annotated[int, Field(ge=2)]


class Clinical(Approach[Settings]):
    settings_type = Settings
    confined_to = "table"
    refits_on_everyone = True
    imputes = False
    takes_weights = True
    calibrated = True

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        shapes = "a straight line, a logarithm or straight pieces" if settings.curves else "a straight line"
        return (
            f"logistic regression with a light ridge penalty on at most {settings.variables} of the table's columns. "
            "Terms were added one at a time by the score test: a level of a category, whether a value was missing, or "
            f"a number as {shapes}, held between its 1st and 99th centiles (or with five values beyond each) and with "
            f"the median for a missing value. The whole selection was repeated on {settings.inner_folds} inner folds, "
            "which set the number of terms and a uniform shrinkage of the coefficients. The printed equation came "
            "from the same procedure on all the patients that any fold was trained on"
        )

    def learner(self) -> Learner:
        from cxrfusion.approaches.clinical.learner import ClinicalLearner

        return ClinicalLearner(self)
