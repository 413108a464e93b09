"""Taking a folder for a run: no other run may be using it, and nothing of the user's may be in the way."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.git import add_ignore_rules
from cxrfusion.pipeline.graph import Stage
from cxrfusion.pipeline.layout import Layout


class Lock:
    """Its holder may take it again, and the system lets go of it when a process dies."""

    def __init__(self, file: Path, place: Path) -> None:
        self._file, self._place, self._lock = file, place, FileLock(file, blocking=False)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is using {self._place}. Wait for it, or use another folder.") from None
        try:
            yield
        finally:
            self._lock.release()


def require_free(layout: Layout, graph: Iterable[Stage]) -> None:
    """Stop if something stands where a stage writes that has never run here, since it is then the user's own."""
    paths = [path for stage in graph if not stage.receipt(layout).exists() for path in stage.writes]
    paths += [] if layout.receipts.is_dir() else [layout.given, layout.cache]
    if taken := [path for path in paths if path.exists() and layout.raw not in path.parents]:
        raise InputError(f"a run in {layout.root} would replace {taken[0]}. Move that, or use another folder.")


def require_apart(sources: Iterable[Path], graph: Iterable[Stage]) -> None:
    """Stop if a cohort's table or films are where a stage writes."""
    outputs = [path.resolve() for stage in graph for path in stage.writes]
    for source in map(Path.resolve, sources):
        if any(source.is_relative_to(path) or path.is_relative_to(source) for path in outputs):
            raise InputError(f"a run would write in {source}, which is the cohort's. Move that, or use another folder.")


def claim(layout: Layout, graph: Iterable[Stage]) -> None:
    """Ready a folder that is no DVC project. In one that is, `init` has seen to this."""
    if not (layout.root / "stages/plan.py").is_file():
        require_free(layout, graph)
        add_ignore_rules(layout.data / ".gitignore", b"*\n")  # the folder may lie in a repository, now or later
