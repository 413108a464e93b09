"""Approaches by name: each module of the `approaches` package, and the user's own estimators.

They are imported by name, so no stamp has one approach's code for another's sake.
"""

import importlib
import pkgutil

from cxrfusion import approaches
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.contract import Approach

APPROACHES = [module.name for module in pkgutil.iter_modules(approaches.__path__)]


def approach_type(name: str, estimator: bool = False) -> type[Approach]:
    module = importlib.import_module("cxrfusion.models.estimator" if estimator else f"{approaches.__name__}.{name}")
    classes = (each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Approach))
    return next(each for each in classes if each.__module__ == module.__name__)


def create(config: Configuration) -> Approach:
    return approach_type(config.approach, config.estimator)(config)
