"""The frame around every stage script and command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cxrfusion.pipeline.errors import InputError, plain_errors, unwinding
from cxrfusion.pipeline.startup import collect_seldom

if TYPE_CHECKING:
    from cxrfusion.study import Study


@contextmanager
def own_process() -> Iterator[None]:
    """Turns a user's mistake into one message."""
    collect_seldom()
    # The user's estimator may be in a module of the project's, which a stage script of the same name must not hide.
    sys.path[:] = [*(each for each in sys.path if Path(each) != Path.cwd() / "stages"), str(Path.cwd())]
    with plain_errors(), unwinding():
        yield


def study_here() -> "Study":
    from cxrfusion.study import Study

    study = Study(Path.cwd())
    if not study.layout.params.is_file():
        raise InputError("there is no params.yaml here. Go to a project's folder, or make one with `cxrfusion init`.")
    return study


@contextmanager
def stage() -> Iterator["Study"]:
    with own_process():
        yield study_here()
