"""Taking a folder for a run: no other run may be using it, and nothing of the user's may be in the way."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.git import add_ignore_rules
from cxrfusion.pipeline.layout import Layout


class Lock:
    """On a folder. Its holder may take it again, and the system lets go of it when a process dies."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, FileLock(folder / ".lock", blocking=False)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is using {self._folder}. Wait for it, or use another folder.") from None
        try:
            yield
        finally:
            self._lock.release()


def claim(layout: Layout, outputs: Iterable[Path]) -> None:
    """Make a folder a study's, unless it is one already. `outputs` are the paths that a run replaces."""
    if (layout.root / "stages/plan.py").is_file() or layout.receipts.is_dir():
        return
    if taken := [
        path
        for path in (*outputs, layout.inputs, layout.training, layout.given, layout.cache)
        if path.exists() and layout.raw not in path.parents
    ]:
        raise InputError(f"a study in {layout.root} would replace {taken[0]}. Give it a folder of its own.")
    add_ignore_rules(layout.data / ".gitignore", b"*\n")  # the folder may lie in a repository, now or later
    layout.receipts.mkdir(exist_ok=True)
