"""cxrfusion init: make a DVC project that runs the installed package, or bring one up to date."""

import shutil
from datetime import datetime
from pathlib import Path

from cxrfusion.commands.edits import load_commented
from cxrfusion.commands.upgrade import release_of, upgraded_parameters, upgraded_pipeline
from cxrfusion.pipeline.claim import require_free
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.git import add_ignore_rules, call, require_author
from cxrfusion.pipeline.graph import stages
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.pipeline.storage import atomic

_HERS = ("cohorts/demo.yaml", "data/raw/README.md")  # written once
# dvc.yaml says which release a project has, so it comes last, and an interrupted upgrade is done again.
_OURS = ("params.yaml", "stages/*.py", "stages/python", "plots/templates/*.json", "dvc.yaml")
_IGNORES = (".gitignore", ".dvcignore")
_OLD_LINK = "src/cxrfusion"  # to the package, in a project from before 0.3.0
# By default DVC lists every file's name in a database that all the machine's users can read.
_PRIVATE_DVC = {"core.analytics": "false", "core.check_update": "false", "core.site_cache_dir": ".dvc-state"}


def _names(patterns: tuple[str, ...]) -> list[str]:
    return [path.relative_to(TEMPLATE).as_posix() for pattern in patterns for path in sorted(TEMPLATE.glob(pattern))]


def _is_project(folder: Path) -> bool:
    """Whether cxrfusion made it. In any other folder, no file is replaced."""
    if (folder / "dvc.yaml").exists():
        return b"stages/plan.py" in (folder / "dvc.yaml").read_bytes()
    return any(b"from cxrfusion" in script.read_bytes() for script in folder.glob("stages/*.py"))


def _merged(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """The content that the project's two YAML files should have, where they exist, and what was done to them."""
    pipeline, parameters = folder / "dvc.yaml", folder / "params.yaml"
    release = current = release_of(load_commented(TEMPLATE / pipeline.name))
    upgrades = {}
    if pipeline.exists():
        release = release_of(load_commented(pipeline))
        upgrades[pipeline] = upgraded_pipeline(pipeline, TEMPLATE / pipeline.name)
    if parameters.exists():
        upgrades[parameters] = upgraded_parameters(parameters, TEMPLATE / parameters.name, release, current)
    contents = {path.name: text.encode() if text else path.read_bytes() for path, (text, _) in upgrades.items()}
    return contents, [line for _, lines in upgrades.values() for line in lines]


def _write_files(folder: Path) -> list[str]:
    """Returns the names that were written or removed."""
    is_project = _is_project(folder)
    if not is_project:
        require_free(layout := Layout(folder), stages(layout, load_parameters(Layout(TEMPLATE).params)))
    merged, said = _merged(folder) if is_project else ({}, [])
    backup, written = folder / "data/replaced" / f"{datetime.now():%Y-%m-%d-%H%M%S}", []
    for name in _IGNORES:
        written += [name] * add_ignore_rules(folder / name, (TEMPLATE / name).read_bytes())
    for name in _names(_HERS + _OURS):
        path, content = folder / name, merged.get(name) or (TEMPLATE / name).read_bytes()
        if path.exists():
            if path.read_bytes() == content or name in _HERS:
                continue
            if not is_project:
                said.append(f"Kept your {name}, which differs from this version's {TEMPLATE / name}.")
                continue
            with atomic(backup / name) as scratch:
                shutil.copyfile(path, scratch)
        with atomic(path) as scratch:
            scratch.write_bytes(content)
            scratch.chmod(scratch.stat().st_mode | 0o111 * content.startswith(b"#!"))
        written.append(name)
    if (folder / _OLD_LINK).is_symlink():
        (folder / _OLD_LINK).unlink()
        said.append(f"Removed the link {_OLD_LINK}, which is no longer needed.")
        written += [_OLD_LINK] * bool(call(folder, "git", "ls-files", _OLD_LINK, check=False).stdout)
    if backup.exists():
        groups = dict.fromkeys(name.partition("/")[0] + "/" * ("/" in name) for name in written if name != _OLD_LINK)
        said.insert(0, f"Brought {', '.join(groups)} up to date. The files that were replaced are in {backup}.")
    print(*(f"{line}\n" for line in said), sep="", end="")
    return written


def run(folder: Path) -> None:
    if not shutil.which("git"):
        raise InputError("git is not installed, and DVC needs it.")
    folder.mkdir(parents=True, exist_ok=True)
    written, is_new = _write_files(folder), not (folder / ".git").exists()
    if is_new:
        call(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():  # `dvc init` would send analytics before it could be told not to
        with atomic(folder / ".dvc", folder=True) as scratch:
            for file in ("config", ".gitignore"):
                shutil.copyfile(TEMPLATE / ".dvc" / file, scratch / file)
    for key, value in _PRIVATE_DVC.items():
        if f"{key.partition('.')[2]} = {value}" not in (folder / ".dvc/config").read_text():
            call(folder, "dvc", "config", key, value)
    # DVC reads the shared setting from wherever it is, which fails once a queued experiment has changed directory.
    call(folder, "dvc", "config", "--local", "core.site_cache_dir", str(folder.resolve() / ".dvc-state"))
    # Staged, since a queued experiment runs without the files that git does not know.
    call(folder, "git", "add", "--force", "--", ".dvc/config", ".dvc/.gitignore", *written)
    if is_new:
        require_author(folder, folder)
        call(folder, "git", "commit", "--quiet", "--no-gpg-sign", "--message", "Start a cxrfusion project")
    elif written:
        print("These changes are staged. Commit them, or `git reset --hard` would undo them.")
    print(
        f"{folder} is ready. There, `dvc repro` runs the pipeline, and `cxrfusion draft NAME` starts on data/raw/NAME."
    )
