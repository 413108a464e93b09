"""The feature-level ensemble (Ho and Gwak, "Feature-level ensemble approach for COVID-19 detection using chest
X-ray images"): handcrafted, radiomic and deep features side by side, under one of nine classifiers.

docs/ensemble.md lists the departures.
"""

from typing import Literal, get_args

from pydantic import PositiveFloat as Positive
from pydantic import PositiveInt as Count

from cxrfusion.features.extractor import Extractor
from cxrfusion.features.names import network_words
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.contract import Approach, Changes, Learner
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import (
    Augmentation,
    BatchSize,
    Choices,
    Parameters,
    Schedule,
    Share,
    Side,
)

Classifier = Literal["lda", "knn", "gnb", "svm", "adaboost", "forest", "vote", "xgboost", "nn"]
_HANDCRAFTED = ["sift", "gist", "lbp", "hog", "glcm", "radiomics"]
_SELECTED = ["lbp", "hog", "glcm", "radiomics"]
_DEEP = ["resnet", "densenet"]
_IN_WORDS = {
    "sift": "SIFT keypoints",
    "gist": "GIST",
    "lbp": "local binary patterns",
    "hog": "histograms of oriented gradients",
    "glcm": "grey-level co-occurrence",
    "radiomics": "the lungs' radiomics",
    "lda": "linear discriminant analysis",
    "knn": "nearest neighbours",
    "gnb": "Gaussian naive Bayes",
    "svm": "a support vector machine",
    "adaboost": "AdaBoost",
    "forest": "a random forest",
    "vote": "a vote of classifiers",
    "xgboost": "XGBoost",
    "nn": "a dense network",
}
# The rows of the paper's Tables 3 to 8.
FEATURE_SETS = {name: [name] for name in _HANDCRAFTED} | {
    "handcrafted": _HANDCRAFTED,
    "selected handcrafted": _SELECTED,
    "deep": _DEEP,
    "all": _HANDCRAFTED + _DEEP,
    "selected": _SELECTED + _DEEP,
}


class FineTuning(Section):
    epochs: Count
    batch_size: BatchSize
    learning_rate: Positive


class Settings(Schedule):
    features: Choices[Literal["sift", "gist", "lbp", "hog", "glcm", "radiomics", "resnet", "densenet"]]
    classifier: Classifier
    full_table: bool
    resnet: str
    densenet: str
    size: Side
    descriptor_size: Side
    visual_words: Count
    radiomic_correlation: Share | None = None
    layers: list[Count]
    fine_tuned: bool
    fine_tuning: FineTuning
    augmentation: Augmentation
    whole_network: str | None = None  # set for a comparator: the network to fine-tune, in place of all features


class Ensemble(Approach[Settings]):
    settings_type = Settings
    confined_to = "image"
    shows_features = True

    def networks(self) -> list[str]:
        return [self.settings.whole_network] if self.settings.whole_network else super().networks()

    def extractors(self) -> list[Extractor]:
        settings = self.settings
        return [
            Extractor(trunk=self.trunk(getattr(settings, name)), size=settings.size, equalise=True)
            if name in _DEEP
            else Extractor(output=name, size=settings.descriptor_size, equalise=True)
            for name in ([] if settings.whole_network else settings.features)
        ]

    def variants(self) -> dict[str, Configuration]:
        settings = self.settings
        table = {
            f"{classifier} on {title}": self.config.changed(classifier=classifier, features=features)
            for title, features in (FEATURE_SETS.items() if settings.full_table else ())
            for classifier in get_args(Classifier)
        }
        tuned = {
            f"fine-tuned {name}": self.config.changed(
                classifier="nn", whole_network=getattr(settings, name), **settings.fine_tuning.model_dump()
            )
            for name in (_DEEP if settings.fine_tuned else ())
        }
        return table | tuned

    def ablations(self) -> dict[str, dict[str, Changes]]:
        features = self.settings.features
        rest = {name: [each for each in features if each != name] for name in features if len(features) > 1}
        return {"features": {f"without {name}": {"ensemble": {"features": kept}} for name, kept in rest.items()}}

    def describe(self, parameters: Parameters) -> str:
        settings = self.settings
        features = ", ".join(
            _IN_WORDS.get(name) or network_words(getattr(settings, name)) for name in settings.features
        )
        reduced = ""
        if settings.radiomic_correlation and "radiomics" in settings.features:
            reduced = (
                ". A radiomic feature was kept if it differed between the training set's classes, and correlated by at "
                f"most {settings.radiomic_correlation:g} with each stronger one"
            )
        return f"{_IN_WORDS[settings.classifier]} on these features of the equalised film: {features}{reduced}"

    def learner(self) -> Learner:
        from cxrfusion.approaches.ensemble.learner import EnsembleLearner

        return EnsembleLearner(self)
