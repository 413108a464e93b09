"""Removing what an approach left behind when it was dropped from a run. DVC forgets such outputs, and keeps them."""

from collections.abc import Collection

from cxrfusion.approaches.registry import APPROACHES
from cxrfusion.approaches.sources import gathered
from cxrfusion.core import paths
from cxrfusion.core.storage import remove


def remove_dropped(kept: Collection[str]) -> None:
    for name in APPROACHES.keys() - set(kept):
        for path in (paths.MODELS / name, paths.TRAINING / name, paths.PREDICTIONS / f"{name}.csv", gathered(name)):
            remove(path)
