"""Any scikit-learn classifier: its probabilities, and its storage without pickle."""

import pkgutil
from typing import Any

import numpy as np
from scipy.special import softmax

from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import as_array

# Beyond the estimators that skops trusts itself, a stored model may hold what these modules define. They only compute.
_TRUSTED = (
    *(f"sklearn.{each}" for each in ("_loss.", "calibration.", "ensemble.", "feature_selection.", "metrics.", "tree.")),
    *(f"sklearn.{each}" for each in ("gaussian_process.", "model_selection.", "neighbors.", "neural_network.")),
    *("sklearn.utils._bunch.", "scipy.sparse._csr.", "scipy.interpolate._bsplines."),
    *(f"imblearn.{each}" for each in ("combine.", "ensemble.", "over_sampling.", "pipeline.", "under_sampling.")),
    *("xgboost.sklearn.", "xgboost.core.Booster", "lightgbm.sklearn.", "lightgbm.basic.Booster"),
    *("collections.OrderedDict", "collections.defaultdict", "numpy.dtype"),
)


def class_probabilities(classifier: Any, matrix: Floats) -> Floats:
    """(cases, classes). Failing probabilities, a softmax of its margins, or else its calls. Calibration follows."""
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(matrix))
    if not hasattr(classifier, "decision_function"):
        return soft_vote([classifier], matrix)
    margins = classifier.decision_function(matrix)
    return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)


def soft_vote(classifiers: list[Any], matrix: Floats) -> Floats:
    """The share of these classifiers that call each class, kept off zero."""
    return 0.02 + np.mean([each.predict(matrix)[:, None] == each.classes_ for each in classifiers], axis=0)


def pack(fitted: Any) -> np.ndarray:
    import skops.io

    return as_array(skops.io.dumps(fitted))


def _is_trusted(name: str) -> bool:
    if not name.startswith(_TRUSTED):
        return False
    found = pkgutil.resolve_name(name)  # a module also offers whatever it has imported, so its true home decides
    return f"{getattr(found, '__module__', '')}.{getattr(found, '__name__', '')}".startswith(_TRUSTED)


def unpack(stored: np.ndarray, trusted: bool = False) -> Any:
    """Unless `trusted`, a file that names any other class is refused, so that a model cannot bring code to run."""
    import skops.io

    types = skops.io.get_untrusted_types(data=stored.tobytes())
    if foreign := [name for name in types if not (trusted or _is_trusted(name))]:
        raise InputError(
            f"this model would run {', '.join(foreign)}. If you trust whoever made it, "
            "pass --trusted (in Python, trusted=True)."
        )
    return skops.io.loads(stored.tobytes(), trusted=types)
