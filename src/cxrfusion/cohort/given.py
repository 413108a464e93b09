"""A description that is given in Python, where a table may be a DataFrame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cxrfusion.pipeline.documents import as_written

_WITH_TABLES = ("table", "join", "measurements", "names")


def with_files(given: Mapping[str, Any], folder: Path) -> tuple[Any, dict[str, Any]]:
    """A description from Python as YAML would give it, and its DataFrames by the files in `folder` it now names."""
    frames: dict[str, Any] = {}

    def named(value: Any, key: object = None) -> Any:
        if isinstance(value, Mapping) and key != "table":
            return {each: named(item, each) if each in _WITH_TABLES else item for each, item in value.items()}
        if isinstance(value, list | tuple):
            return [named(item, key) for item in value]
        if key != "table" or isinstance(value, str | Path | None):
            return value
        name = next((name for name in frames if frames[name] is value), None)
        frames[name := name or (folder / f"table{len(frames) or ''}.csv").as_posix()] = value
        return name

    return as_written(named(given)), frames
