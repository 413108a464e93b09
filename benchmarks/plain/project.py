"""The project that the plain steps run in."""

from pathlib import Path
from typing import Any

from cxrfusion.models.plan import configure
from cxrfusion.models.registry import create
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters

HERE = Layout(Path())


_SETTINGS: dict[str, Any] = {}  # they are asked for inside timed loops, and a process has one params.yaml


def settings_of(approach: str, parameters: Parameters) -> Any:
    if approach not in _SETTINGS:
        _SETTINGS[approach] = create(configure(approach, parameters, ["image", "table"])).settings
    return _SETTINGS[approach]
