"""Diagnosis and risk models from a hospital's clinical table and chest films."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cxrfusion.cohort.pixels import read_film
    from cxrfusion.core.errors import InputError
    from cxrfusion.prediction.predict import predict

__all__ = ["InputError", "predict", "read_film"]
_HOMES = {"InputError": "core.errors", "predict": "prediction.predict", "read_film": "cohort.pixels"}


def __getattr__(name: str) -> Any:
    # Imported on first use, since every stage imports this package and few need torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'cxrfusion' has no attribute '{name}'")
    return pkgutil.resolve_name(f"cxrfusion.{_HOMES[name]}:{name}")
