"""Removing what an approach left behind when it was dropped from a run. DVC forgets such outputs, and keeps them."""

from collections.abc import Collection

from cxrfusion.models.configuration import TRUNKS
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import remove


def remove_dropped(kept: Collection[str], layout: Layout) -> None:
    """They are known by files that only a stage writes, so whatever else the user keeps in these folders stays."""
    marks = [*layout.inputs.glob(f"*/{TRUNKS}"), *layout.training.glob("*/results.json")]
    for name in {path.parent.name for path in marks} - set(kept):
        for path in (
            layout.models / name,
            layout.predictions / f"{name}.csv",
            layout.external / f"{name}.csv",
            layout.training / name,
            layout.inputs / name,
        ):
            remove(path)
