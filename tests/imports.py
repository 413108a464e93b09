"""Which of the package's modules a script reaches, by reading the source."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src"


def module_file(name):
    path = SOURCE / name.replace(".", "/")
    return next((each for each in (path.with_suffix(".py"), path / "__init__.py") if each.is_file()), None)


def direct_imports(file):
    names = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module} | {f"{node.module}.{alias.name}" for alias in node.names}
    files = {module_file(name) for name in names if name.startswith("cxrfusion.")} - {None}
    return {each for each in files if has_code(each)}


def has_code(file):
    return len(ast.parse(file.read_text()).body) > 1


def reached(*files):
    found, due = set(), list(files)
    while due:
        new = direct_imports(due.pop()) - found
        found |= new
        due += new
    return found


def approach_files():
    """The registry imports these by name."""
    registry = (SOURCE / "cxrfusion/approaches/registry.py").read_text()
    return {name: module_file(module) for name, module in re.findall(r'"(\w+)": "([\w.]+):', registry)}


def reached_by_stage(script):
    """A stage that reaches the registry can load any approach."""
    found = reached(script)
    if SOURCE / "cxrfusion/approaches/registry.py" in found:
        found |= set(approach_files().values()) | reached(*approach_files().values())
    return found
