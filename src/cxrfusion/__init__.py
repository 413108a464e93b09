"""Diagnosis and risk models from a hospital's clinical table and chest films."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cxrfusion.cohort.films.decoding import read_film
    from cxrfusion.pipeline.errors import InputError
    from cxrfusion.prediction.model import Model, load_model, predict
    from cxrfusion.result import Result
    from cxrfusion.study import Study

__all__ = ["InputError", "Model", "Result", "Study", "load_model", "predict", "read_film"]
_HOMES = {
    "InputError": "pipeline.errors",
    "Result": "result",
    "Study": "study",
    "read_film": "cohort.films.decoding",
    **dict.fromkeys(["Model", "load_model", "predict"], "prediction.model"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, since every stage imports this package and few need torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'cxrfusion' has no attribute '{name}'")
    return pkgutil.resolve_name(f"cxrfusion.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
