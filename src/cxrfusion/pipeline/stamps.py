"""The one rule for staleness: a result stands while its parameters, code, libraries and inputs are the same.

A stamp states the first three. DVC, `Study.run`, the film cache and `ablate` all go by stamps.
"""

import ast
import functools
import hashlib
import importlib.metadata
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cxrfusion.pipeline.documents import SectionT
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import PACKAGE
from cxrfusion.pipeline.storage import read_json

# Only the values that it lets through matter, and a stamp has those. So a new setting leaves other stages alone.
_SCHEMA = "cxrfusion.pipeline.parameters"
# What an import stands for, where that is not the one distribution of its name.
_DISTRIBUTIONS = {
    "PIL": ["pillow"],
    "cv2": ["opencv-python-headless"],
    "dateutil": ["python-dateutil"],
    "docx": ["python-docx"],
    "imblearn": ["imbalanced-learn"],
    "pandas": ["pandas", "pyarrow"],
    "pydicom": ["pydicom", "python-gdcm", "pylibjpeg-openjpeg"],
    "python_calamine": ["python-calamine"],
    "ray": [],  # where work runs changes nothing
    "ruamel": ["ruamel.yaml"],
    "skimage": ["scikit-image"],
    "sklearn": ["scikit-learn"],
    "yaml": ["pyyaml"],
}


def digest_of(*values: Any) -> str:
    """Stands for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def imports_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The dotted names that this code imports, at any depth. Those after `from` may be modules or not."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif not isinstance(node, ast.expr):  # which can hold no import, and is most of the tree
            names |= imports_in(ast.iter_child_nodes(node))
    return names


@functools.cache
def _module(name: str) -> tuple[str, set[str]] | None:
    """The digest of one of this package's modules, with the files beside it that it names, and what it imports."""
    path = PACKAGE.joinpath(*name.split(".")[1:])
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if name == _SCHEMA or not file.is_file():
        return None
    source = file.read_bytes()
    named = [each for each in sorted(file.parent.glob("*.*")) if f'"{each.name}"'.encode() in source]
    content = source + b"".join(each.read_bytes() for each in named if each.suffix != ".py")
    return hashlib.sha256(content).hexdigest(), imports_in([ast.parse(source)])


@functools.cache
def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def code_stamp(*names: str) -> dict[str, Any]:
    """A digest of these modules and all that they reach in this package, and the versions of the libraries that any
    of those imports. It reads the source, and imports nothing."""
    digests, libraries, due = {}, set(), set(names)
    while due:
        name = due.pop()
        if not name.startswith("cxrfusion."):
            libraries.add(name.partition(".")[0])
        elif name not in digests and (found := _module(name)):
            digests[name] = found[0]
            due |= found[1]
    installed = {each for name in libraries - sys.stdlib_module_names for each in _DISTRIBUTIONS.get(name, [name])}
    return {"code": digest_of(digests), "libraries": {name: _version(name) for name in sorted(installed)}}


def read_plan(stamp: Path, kind: type[SectionT]) -> SectionT:
    """What the plan stage resolved for a stage, which is part of that stage's stamp."""
    if not stamp.is_file():
        raise InputError(f"'{stamp.stem}' is not planned. List the approach under 'approaches', and run 'plan' first.")
    return kind.model_validate(read_json(stamp)["plan"])
