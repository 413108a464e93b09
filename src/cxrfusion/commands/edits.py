"""Changing a YAML file of the project's, with its comments kept."""

import io
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from cxrfusion.pipeline.documents import read_yaml
from cxrfusion.pipeline.storage import write_text


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def load_commented(path: Path) -> Any:
    read_yaml(path)  # for its errors, which name the cause
    return _yaml().load(path)


def commented_text(content: Any) -> str:
    _yaml().dump(content, text := io.StringIO())
    return text.getvalue()


def detached(value: Any) -> Any:
    """Without the comments of the file that it came from, and with each list on one line."""
    if isinstance(value, Mapping):
        return {key: detached(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = CommentedSeq(map(detached, value))
    items.fa.set_flow_style()
    return items


def _merge(into: MutableMapping[str, Any], changes: Mapping[str, Any], above: str = "") -> list[str]:
    changed = []
    for key, value in changes.items():
        if isinstance(value, Mapping) and into.get(key):
            changed += _merge(into[key], value, f"{above}{key}.")
        elif into.get(key, ...) != value:
            changed.append(f"{above}{key}: {into.get(key)} -> {value}")
            into[key] = detached(value)
    return changed


def change_parameters(changes: Mapping[str, Any], path: Path) -> list[str]:
    """Set these nested values, and list what changed."""
    content = load_commented(path)
    changed = _merge(content, changes)
    write_text(path, commented_text(content))
    return changed
