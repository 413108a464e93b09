"""Removing what an approach left behind when it was dropped from a run. DVC forgets such outputs, and keeps them."""

from collections.abc import Collection

from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import remove


def remove_dropped(kept: Collection[str], layout: Layout) -> None:
    """They are known by their inputs and results, so a user's own copy of a model stays."""
    for name in {path.name for folder in (layout.inputs, layout.training) for path in folder.glob("*")} - set(kept):
        for path in (
            layout.models / name,
            layout.predictions / f"{name}.csv",
            layout.training / name,
            layout.inputs / name,
        ):
            remove(path)
