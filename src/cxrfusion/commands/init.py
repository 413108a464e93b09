"""cxrfusion init: a DVC project that runs the installed package."""

import shutil
from pathlib import Path

from cxrfusion.core.errors import InputError
from cxrfusion.core.git import add_ignore_rules, call
from cxrfusion.core.storage import atomic

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the repository's own files in `project`; an editable install reads them where they are.
TEMPLATE = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent.parent
FILES = (
    "dvc.yaml",
    "params.yaml",
    "stages/*.py",
    "cohorts/demo.yaml",
    "plots/templates/*.json",
    "data/raw/README.md",
    ".dvcignore",
)
SOURCE = Path("src/cxrfusion")
# By default DVC lists every file's name in a database that all the machine's users can read.
_PRIVATE_DVC = {"core.analytics": "false", "core.check_update": "false", "core.site_cache_dir": ".dvc-state"}


def require_author(folder: Path, like: Path) -> None:
    """DVC's experiments are commits, and fail without an author. `like` is the repository to take one from."""
    for key, fallback in (("user.name", "cxrfusion"), ("user.email", "cxrfusion@localhost")):
        if not call(folder, "git", "config", key, check=False).stdout:
            call(folder, "git", "config", key, call(like, "git", "config", key, check=False).stdout.strip() or fallback)


def link_source(folder: Path) -> None:
    """Stages depend on src/cxrfusion. As a link to the package, it makes an upgrade rerun what it changes."""
    link = folder / SOURCE
    if link.is_symlink():
        link.unlink()
    if not link.exists():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)
        # Or an experiment would commit the files behind the link, and applying it would put them in the link's place.
        add_ignore_rules(link.with_name(".gitignore"), f"/{link.name}/*\n".encode())


def run(folder: Path) -> None:
    if not shutil.which("git"):
        raise InputError("git is not installed, and DVC needs it.")
    folder.mkdir(parents=True, exist_ok=True)
    add_ignore_rules(folder / ".gitignore", (TEMPLATE / ".gitignore").read_bytes())
    written = [".gitignore", ".dvc", str(SOURCE.parent)]
    for source in (path for pattern in FILES for path in sorted(TEMPLATE.glob(pattern))):
        name = source.relative_to(TEMPLATE)
        if source.name == ".dvcignore":
            add_ignore_rules(folder / name, source.read_bytes())
        elif not (folder / name).exists():
            with atomic(folder / name) as scratch:
                shutil.copyfile(source, scratch)
        elif (folder / name).read_bytes() != source.read_bytes():
            print(f"Kept your {name}, which differs from this version's {source}.")
            continue
        written.append(str(name))
    link_source(folder)

    is_new = not (folder / ".git").exists()
    if is_new:
        call(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():  # `dvc init` would send analytics before it could be told not to
        with atomic(folder / ".dvc", folder=True) as scratch:
            for file in ("config", ".gitignore"):
                shutil.copyfile(TEMPLATE / ".dvc" / file, scratch / file)
    for key, value in _PRIVATE_DVC.items():
        call(folder, "dvc", "config", key, value)
    if is_new:
        call(folder, "git", "add", "--", *written)
        require_author(folder, folder)
        call(folder, "git", "commit", "--quiet", "--no-gpg-sign", "--message", "Start a cxrfusion project")
    print(f"{folder} is ready. There, `dvc repro` runs the demo, and `cxrfusion draft NAME` starts on data/raw/NAME.")
