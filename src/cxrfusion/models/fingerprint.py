"""A stamp for a classifier of the user's: its settings, its libraries' versions, and her own code.

Her code is taken as this process has loaded it. That is what will run, whatever her files now say, and a class from a
notebook has no file.
"""

import dis
import importlib
import inspect
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

from cxrfusion.pipeline.stamps import digest_of

_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


def _is_hers(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return module == "__main__" or bool(file and not any(Path(file).is_relative_to(each) for each in _INSTALLED))


class Fingerprint:
    def __init__(self, classifier: Any) -> None:
        self.has_own_code = False
        self._met: dict[int, Any] = {}
        self.digest = digest_of(self._of(classifier))

    def _of(self, value: Any) -> Any:
        if isinstance(value, str | bytes | int | float | None):
            return repr(value)
        if isinstance(value, list | tuple):
            return [self._of(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, dict):
            return [[repr(key), self._of(item)] for key, item in value.items()]
        if isinstance(value, CodeType):
            return self._of([value.co_code, value.co_consts, value.co_names])
        if isinstance(value, property | staticmethod | classmethod):
            return self._of(value.fget if isinstance(value, property) else value.__func__)
        if isinstance(value, type | ModuleType) or inspect.isroutine(value):
            return self._of_code(value)
        if hasattr(value, "get_params"):
            return self._of([type(value), value.get_params(deep=False)])
        try:
            return [self._of(type(value)), joblib.hash(value)]
        except Exception:  # such as an open file or a lock, which says nothing of the results
            return self._of(type(value))

    def _of_code(self, code: Any) -> Any:
        code = inspect.unwrap(code) if isinstance(code, FunctionType) else code  # scikit-learn wraps some methods
        module = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", None)
        name = f"{module}.{getattr(code, '__qualname__', '')}"
        if not _is_hers(module):
            return [name, str(getattr(sys.modules.get(str(module).partition(".")[0]), "__version__", ""))]
        if id(code) in self._met:
            return name
        self.has_own_code, self._met[id(code)] = True, code
        if isinstance(code, FunctionType):
            cells = [cell.cell_contents for cell in code.__closure__ or ()]
            return self._of([code.__code__, code.__defaults__, code.__kwdefaults__, cells, self._used(code)])
        # Python adds entries of its own as it goes, which are all named with underscores.
        own = {key: item for key, item in getattr(code, "__dict__", {}).items() if key[:2] != "__" or callable(item)}
        return self._of([name, getattr(code, "__bases__", ()), dict(sorted(own.items()))])

    def _used(self, function: FunctionType) -> list[Any]:
        """The globals that it names, and the modules that it imports as it runs."""
        used, due = [], [function.__code__]
        while due:
            code = due.pop()
            due += [each for each in code.co_consts if isinstance(each, CodeType)]
            for step in dis.get_instructions(code):
                if step.opname == "LOAD_GLOBAL":
                    used.append(function.__globals__.get(step.argval))
                elif step.opname == "IMPORT_NAME":
                    with suppress(ImportError, ValueError):  # an optional import, or a relative one
                        used.append(importlib.import_module(step.argval))
        return used
