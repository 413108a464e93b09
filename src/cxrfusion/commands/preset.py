"""cxrfusion preset: named sets of changes to params.yaml."""

import io
from collections.abc import Mapping, MutableMapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cxrfusion.core import paths
from cxrfusion.core.parameters import load_parameters
from cxrfusion.core.storage import write_text


def _merge(into: MutableMapping[str, Any], changes: Mapping[str, Any], above: str = "") -> list[str]:
    changed = []
    for key, value in changes.items():
        if isinstance(value, Mapping):
            changed += _merge(into[key], value, f"{above}{key}.")
        elif into[key] != value:
            changed.append(f"{above}{key}: {into[key]} -> {value}")
            into[key] = value
    return changed


def change_parameters(changes: Mapping[str, Any], path: Path = paths.PARAMS) -> list[str]:
    """Set these nested values, keeping the file's comments, and list what changed."""
    load_parameters(path)
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    content = yaml.load(path)
    changed = _merge(content, changes)
    yaml.dump(content, text)
    write_text(path, text.getvalue())
    return changed


def run(name: str) -> None:
    changed = change_parameters(YAML().load(files("cxrfusion").joinpath("presets", f"{name}.yaml").read_bytes()))
    print(*changed, f"{paths.PARAMS} now has the {name} preset, which wants a GPU.", sep="\n")
