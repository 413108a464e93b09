"""Running DVC experiments in a copy of the project, which shares its caches and reaches the cohort by a link.

So the user's own files and results are never touched, however the command ends.
"""

import shutil
from pathlib import Path

from cxrfusion.commands.edits import change_parameters
from cxrfusion.models.contract import Changes
from cxrfusion.pipeline.git import call, require_author
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.storage import atomic, remove

# With what git tracks. The lock and the metrics are there so that finished stages stay finished.
_COPIED = (
    "*.py",
    "dvc.*",
    "params.yaml",
    ".*ignore",
    ".dvc/config",
    "stages/*",
    "cohorts/*",
    "metrics/*",
    "plots/*.csv",
)


class Workspace:
    def __init__(self, project: Layout, parameters: Parameters, root: Path) -> None:
        self._project, self._cohort, self.layout = project, parameters.cohort, Layout(root)
        self.remove()
        self._make()
        if (weights := parameters.model.weights) and not (root / weights).exists():  # such as one under data/
            change_parameters({"model": {"weights": str((project.root / weights).resolve())}}, self.layout.params)
        self._parameters = self.layout.params.read_bytes()  # she may go on working, and change her own

    def remove(self) -> None:
        remove(self.layout.root)

    def _make(self) -> None:
        project, home = self._project, self._project.root
        tracked = [home / name for name in call(home, "git", "ls-files", "-z").stdout.split("\0")]
        with atomic(self.layout.root, folder=True) as scratch:
            call(home, "git", "clone", "--quiet", "--shared", "--no-checkout", ".", str(scratch))
            for path in filter(Path.is_file, {*tracked, *(path for pattern in _COPIED for path in home.glob(pattern))}):
                (copy := scratch / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy, follow_symlinks=False)
            Layout(scratch).raw.mkdir(parents=True, exist_ok=True)
            project.cache.mkdir(exist_ok=True)
            # The parameters may name the user's weights and modules by relative paths.
            hers = {path for path in home.glob("[!.]*") if path not in (project.metrics, project.plots)}
            for path in {project.cache, project.raw / self._cohort, *hers} - {project.demo}:
                if not (link := scratch / path.relative_to(home)).exists():
                    link.symlink_to(path.resolve())
        cache = home / call(home, "dvc", "cache", "dir").stdout.strip()
        call(self.layout.root, "git", "reset", "--quiet")
        call(self.layout.root, "dvc", "cache", "dir", "--local", str(cache.resolve()))
        require_author(self.layout.root, home)

    def experiment(self, title: str, *changes: Changes) -> str | None:
        """Run as far as the scores, and list the experiment in the project. Returns why it failed, if it did."""
        root = self.layout.root
        for each in changes:
            change_parameters(each, self.layout.params)
        done = call(root, "dvc", "exp", "run", "--name", title, "evaluate", check=False)
        self.layout.params.write_bytes(self._parameters)
        if done.returncode:
            lines = done.stderr.strip().splitlines() or ["it was stopped"]
            return next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), lines[-1])
        for name in call(root, "git", "for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{title}").stdout.split():
            call(self._project.root, "git", "fetch", "--quiet", str(root), f"+{name}:{name}")
        return None
