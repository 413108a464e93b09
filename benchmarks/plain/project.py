"""The project that the plain steps run in."""

from pathlib import Path
from typing import Any

from cxrfusion.models.plan import configure
from cxrfusion.models.registry import create
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters

HERE = Layout(Path())


def settings_of(approach: str, parameters: Parameters) -> Any:
    return create(configure(approach, parameters, ["image", "table"])).settings
