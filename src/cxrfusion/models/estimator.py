"""The user's own scikit-learn classifier as an approach, on frozen film features and the prepared table."""

import hashlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
from ruamel.yaml import YAML, YAMLError
from sklearn.base import clone, is_classifier

from cxrfusion.features.extractor import Extractor
from cxrfusion.models.classifiers import class_probabilities, pack, unpack
from cxrfusion.models.contract import Approach, Learner, State, trunk_words
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.models.standardiser import Standardiser
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.errors import InputError, brief
from cxrfusion.pipeline.parameters import Estimator, Parameters
from cxrfusion.pipeline.storage import content_digest


def _typed(value: Any) -> Any:
    """Settings are read as text, and no schema says what they are, so YAML's own rules do."""
    if isinstance(value, dict):
        return _built(value) if "class" in value else {_typed(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    try:
        read = YAML(typ="safe").load(value) if isinstance(value, str) else value
    except YAMLError:
        return value
    return read if isinstance(read, int | float) else None if value == "None" else value


def _built(entry: dict[str, Any]) -> Any:
    return pkgutil.resolve_name(entry["class"])(**_typed(entry.get("settings") or {}))


@contextmanager
def _blamed(name: str, fault: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:  # it is the user's code, or a library's verdict on her settings
        raise InputError(f"the estimator '{name}' {fault}: {type(error).__name__}: {brief(error)}") from error


class OwnEstimator(Approach[Estimator]):
    settings_type = Estimator

    @classmethod
    def settings_in(cls, parameters: Parameters, name: str) -> dict[str, Any]:
        return parameters.estimators[name].model_dump(by_alias=True)

    def unfitted(self) -> Any:
        name, given = self.config.approach, self.config.given
        with _blamed(name, "cannot be made"):
            made = clone(_built(self.config.settings) if given is None else given)
            if not is_classifier(made):
                raise InputError(f"the estimator '{name}' is a {type(made).__name__}, which is no classifier.")
        return made

    def extractors(self) -> list[Extractor]:
        return [Extractor(trunk=self.trunk(self.settings.backbone), size=self.settings.size)] * self.sees_films

    def describe(self, parameters: Parameters) -> str:
        seen = self.what_it_sees(trunk_words(self.settings.backbone, self.settings.size))
        return f"{' '.join(repr(self.unfitted()).split())} on {seen}"

    def fingerprint(self) -> object:
        """The classifier's settings, and the version or else the source of each module that it comes from."""
        made = self.unfitted()
        with _blamed(self.config.approach, "cannot be stored without pickle. Give it no lambda or local class"):
            unpack(pack(made), trusted=True)
        parts = [each if inspect.isroutine(each) else type(each) for each in (made, *made.get_params().values())]
        classes = [base for each in parts for base in getattr(each, "__mro__", [each])]
        modules = {each.__module__ for each in classes if each.__module__} - {"__main__"}
        found = {}
        for name in sorted(each for each in modules if each.partition(".")[0] not in sys.stdlib_module_names):
            package, file = sys.modules[name.partition(".")[0]], getattr(sys.modules[name], "__file__", None)
            found[name] = [str(getattr(package, "__version__", "")), file and content_digest(Path(file))]
        # cloudpickle takes in the code of a class that a notebook defines. Its bytes are only hashed.
        return found, self.config.given is not None and hashlib.sha256(cloudpickle.dumps(made)).hexdigest()

    def learner(self) -> Learner:
        return _EstimatorLearner(self)


class _EstimatorLearner(Learner[Estimator]):
    approach: OwnEstimator

    def _design(self, inputs: Inputs) -> Floats:
        return self._scaler.beside_table(inputs, self.approach.extractors())

    def _fit(self, known: KnownCases) -> None:
        self._scaler = Standardiser.fit(known.train.inputs.extracted(self.approach.extractors()))
        self._model = self.approach.unfitted()
        settings = self._model.get_params().items()
        unseeded = [key for key, value in settings if key.split("__")[-1] == "random_state" and value is None]
        with _blamed(self.approach.config.approach, "could not be fitted"):
            self._model.set_params(**dict.fromkeys(unseeded, known.seed))
            self._model.fit(self._design(known.train.inputs), known.train.labels)

    def _probabilities(self, inputs: Inputs) -> Floats:
        with _blamed(self.approach.config.approach, "could not predict"):
            given = class_probabilities(self._model, self._design(inputs))
            return given[:, [list(self._model.classes_).index(label) for label in range(len(self.tree.leaves))]]

    def state(self) -> State:
        with _blamed(self.approach.config.approach, "cannot be stored without pickle"):
            return vars(self._scaler) | {"estimator": pack(self._model)}

    def _restore(self, state: State) -> None:
        self._scaler = Standardiser(state["mean"], state["scale"])
        with _blamed(self.approach.config.approach, "needs the libraries and classes that it was trained with"):
            self._model = unpack(state["estimator"], self.approach.config.trusted)
