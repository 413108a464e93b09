"""The stages as dvc.yaml declares them, and DVC's test of whether one is up to date, for a run without DVC."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import yaml

from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.stamps import digest_of
from cxrfusion.pipeline.storage import content_digest, write_text


@dataclass(frozen=True)
class Stage:
    method: str  # of Study
    approach: str | None  # for a stage that runs once for each
    script: Path
    parameters: list[str]  # keys at the top of params.yaml
    reads: list[Path]
    writes: list[Path]

    @property
    def name(self) -> str:
        return f"{self.method}@{self.approach}" if self.approach else self.method

    def _state(self, layout: Layout) -> str:
        # A real cohort may be huge, and its files are in the stamp. The demo's are written after that.
        paths = [path for path in self.reads + self.writes if path.parent != layout.raw or path == layout.demo]
        return digest_of(*map(content_digest, paths))

    def receipt(self, layout: Layout) -> Path:
        """It is there once the stage has started, and holds its state once a run has finished it."""
        return layout.receipts / self.name

    def mark_started(self, layout: Layout) -> None:
        if not self.receipt(layout).exists():
            write_text(self.receipt(layout), "")

    def mark_done(self, layout: Layout) -> None:
        write_text(self.receipt(layout), self._state(layout))

    def is_done(self, layout: Layout) -> bool:
        return self.receipt(layout).is_file() and self.receipt(layout).read_text() == self._state(layout)


@functools.cache
def _declared() -> dict[str, Any]:
    return yaml.safe_load((TEMPLATE / "dvc.yaml").read_bytes())["stages"]


def stages(layout: Layout, parameters: Parameters) -> Iterator[Stage]:
    """In the order in which they can run."""

    def names(entries: list[Any]) -> list[str]:
        return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]

    def paths(entries: list[Any], item: str | None) -> list[Path]:
        return [layout.root / Template(name).substitute(cohort=parameters.cohort, item=item) for name in names(entries)]

    for method, entry in _declared().items():
        body = entry.get("do", entry)
        for approach in parameters.approaches if "do" in entry else [None]:
            yield Stage(
                method,
                approach,
                layout.root / body["cmd"].split()[1],
                names(body.get("params", [])),
                paths(body.get("deps", []), approach),
                paths(body.get("metrics", []) + body["outs"], approach),
            )


def upstream(graph: list[Stage], name: str) -> set[str]:
    """The names of this stage and of all that it waits for."""
    needed = [stage for stage in graph if stage.name == name]
    for stage in reversed(graph):
        pairs = ((read, written) for later in needed for read in later.reads for written in stage.writes)
        if any(read.is_relative_to(written) or written.is_relative_to(read) for read, written in pairs):
            needed.append(stage)
    return {stage.name for stage in needed}
