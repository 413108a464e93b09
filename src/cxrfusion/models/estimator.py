"""The user's own scikit-learn classifier as an approach, on frozen film features and the prepared table."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from ruamel.yaml import YAML, YAMLError
from sklearn.base import clone, is_classifier

from cxrfusion.models.classifiers import class_probabilities, pack, unpack
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.fingerprint import Fingerprint
from cxrfusion.models.flat import FlatApproach, FlatLearner
from cxrfusion.models.inputs import Inputs, KnownCases
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.errors import InputError, brief
from cxrfusion.pipeline.parameters import Estimator, Parameters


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


def _words(value: Any) -> str:
    """Like `repr`, but with every setting that is not a default, and no address in memory."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_words, value))}]"
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))
    defaults = {name: _words(each.default) for name, each in inspect.signature(type(value)).parameters.items()}
    settings = {name: _words(each) for name, each in value.get_params(deep=False).items()}
    changed = (f"{name}={text}" for name, text in settings.items() if text != defaults.get(name, "None"))
    return f"{type(value).__name__}({', '.join(changed)})"


def _classes(classifier: Any) -> list[Any]:
    parts = (classifier, *classifier.get_params().values())
    return [
        each if inspect.isfunction(each) else type(each)
        for each in parts
        if inspect.isfunction(each) or hasattr(each, "get_params")
    ]


@contextmanager
def _blamed(name: str, fault: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:  # it is the user's code, or a library's verdict on her settings
        raise InputError(f"the estimator '{name}' {fault}: {type(error).__name__}: {brief(error)}") from error


class OwnEstimator(FlatApproach[Estimator]):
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

    def describe(self, parameters: Parameters) -> str:
        return f"{_words(self.unfitted())} on {self.seen}"

    def fingerprint(self) -> object:
        name, made = self.config.approach, self.unfitted()
        with _blamed(name, "cannot be stored without pickle. Give it no lambda or local class"):
            stored = unpack(pack(made), trusted=True)
        if _classes(stored) != _classes(made):  # a stored model finds its classes by name
            raise InputError(f"a class of the estimator '{name}' has been redefined. Make it again, and run again.")
        return Fingerprint(made).digest

    def stays_in_process(self) -> bool:
        return Fingerprint(self.unfitted()).has_own_code

    def learner(self) -> Learner:
        return _EstimatorLearner(self)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For what draws from NumPy's global generator, such as a shuffling splitter."""
    before = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(before)


class _EstimatorLearner(FlatLearner[Estimator]):
    approach: OwnEstimator

    def _adapted(self, classifier: Any, seed: int) -> Any:
        """With each unset seed set, and class weights that name their leaves given by label."""
        changes: dict[str, Any] = {}
        for key, value in classifier.get_params().items():
            if key.endswith("random_state") and value is None:
                changes[key] = seed
            elif key.endswith("class_weight") and isinstance(value, dict):
                labels = {leaf: label for label, leaf in enumerate(self.tree.leaves)}
                changes[key] = {labels.get(leaf, leaf): weight for leaf, weight in value.items()}
        return classifier.set_params(**changes) if changes else classifier

    def _fit(self, known: KnownCases) -> None:
        super()._fit(known)
        with _blamed(self.approach.config.approach, "could not be fitted"), _seeded(known.seed):
            self._model = self._adapted(self.approach.unfitted(), known.seed)
            self._model.fit(self.matrix(known.train.inputs), known.train.labels)

    def _probabilities(self, inputs: Inputs) -> Floats:
        with _blamed(self.approach.config.approach, "could not predict"), _seeded(0):
            given = class_probabilities(self._model, self.matrix(inputs))
            return given[:, [list(self._model.classes_).index(label) for label in range(len(self.tree.leaves))]]

    def state(self) -> State:
        with _blamed(self.approach.config.approach, "cannot be stored without pickle"):
            return super().state() | {"estimator": pack(self._model)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        with _blamed(self.approach.config.approach, "needs the libraries and classes that it was trained with"):
            self._model = unpack(state["estimator"], self.approach.config.trusted)
