"""A throwaway project, and commands timed in it."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml

from cxrfusion.commands.edits import change_parameters
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import read_json, write_json

ROOT = Path(__file__).resolve().parent.parent
OUT, RESULTS = ROOT / "benchmarks/out", ROOT / "benchmarks/results"  # git has the second, which the docs cite
_STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
_ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT),
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of the process and its workers together; memory that they share counts once
    stages: dict[str, float]  # seconds, if the command announced stages as DVC does

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes), self.stages | other.stages)


def _watch(process: psutil.Popen, sizes: list[int]) -> None:
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes.append(sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.5)


@dataclass(frozen=True)
class Project:
    root: Path

    @property
    def layout(self) -> Layout:
        return Layout(self.root)

    def sharing_cache(self) -> "Project":
        """With the films' results of other benchmarks that share it, for a run that is not timed."""
        (OUT / "cache").mkdir(exist_ok=True)
        self.layout.cache.symlink_to(OUT / "cache")
        return self

    def set(self, **changes: Any) -> "Project":
        change_parameters(changes, self.root / "params.yaml")
        return self

    def run(self, *command: object) -> Cost:
        sizes, lines, marks, start = [0], [], {}, time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), cwd=self.root, env=_ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        threading.Thread(target=_watch, args=(process, sizes), daemon=True).start()
        for line in process.stdout:
            lines.append(line.decode(errors="replace"))
            if stage := re.search("Running stage '(.+)'", lines[-1]):
                marks[stage[1]] = time.perf_counter()
        end = time.perf_counter()
        if process.wait():
            sys.exit(f"{' '.join(map(str, command))} failed:\n{''.join(lines[-40:])}")
        ends = [*marks.values(), end][1:]
        stages = {name: stop - marks[name] for name, stop in zip(marks, ends, strict=True)}
        return Cost(end - start, max(sizes) / 2**20, stages)

    def stages(self, *names: str) -> Cost:
        """Run stages such as `train@risk` as DVC would, without its bookkeeping."""
        total = Cost(0, 0, {})
        for name in names:
            stage, _, item = name.partition("@")
            script = _STAGES[stage].get("do", _STAGES[stage])["cmd"].split()[1]
            cost = self.run(sys.executable, script, item)
            total += Cost(cost.seconds, cost.megabytes, {name: cost.seconds})
        return total

    def metrics(self, name: str) -> Any:
        return read_json(self.root / "metrics" / f"{name}.json")


def public_data() -> Path:
    """The folder of public cohorts that the command line names."""
    if len(sys.argv) < 2 or not Path(sys.argv[1], "rsna").is_dir():
        sys.exit("Name the folder that holds the public cohorts, as in: make bench DATA=FOLDER")
    return Path(sys.argv[1]).resolve()


@contextmanager
def study(cohort: str = "demo", data: Path | None = None, **changes: Any) -> Iterator[Project]:
    """With nothing cached. It lies under benchmarks/out, which git ignores, and is removed afterwards."""
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as folder:
        made = Project(Path(folder))
        made.run("cxrfusion", "init", ".")
        if data:
            (made.root / "data/raw" / cohort).symlink_to(data / cohort)
            (made.root / f"cohorts/{cohort}.yaml").write_bytes((ROOT / f"cohorts/{cohort}.yaml").read_bytes())
        yield made.set(cohort=cohort, **changes)


class Record(dict[str, Any]):
    """Results, printed and saved as they come. Under RESULTS, those that are not measured again stay."""

    def __init__(self, name: str, folder: Path = OUT) -> None:
        self._path = folder / f"{name}.json"
        super().__init__(read_json(self._path) if folder == RESULTS and self._path.exists() else {})

    def __setitem__(self, key: str, value: dict[str, Any]) -> None:
        super().__setitem__(key, value)
        write_json(self._path, self, digits=4)
        shown = (f"{name} {each:.4g}" for name, each in value.items() if isinstance(each, int | float))
        print(f"{key}: {', '.join(shown)}", flush=True)
