"""Running git and dvc, and keeping patient data out of git."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import atomic


def call(folder: Path, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    """Run git, or the dvc that is installed with this package."""
    program = [sys.executable, "-m", "dvc"] if command[0] == "dvc" else [command[0]]
    done = subprocess.run([*program, *command[1:]], cwd=folder, capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {(done.stderr or done.stdout).strip()}")
    return done


def require_author(folder: Path, like: Path) -> None:
    """DVC's experiments are commits, and fail without an author. `like` is the repository to take one from."""
    for key, fallback in (("user.name", "cxrfusion"), ("user.email", "cxrfusion@localhost")):
        if not call(folder, "git", "config", key, check=False).stdout:
            call(folder, "git", "config", key, call(like, "git", "config", key, check=False).stdout.strip() or fallback)


def add_ignore_rules(path: Path, rules: bytes) -> bool:
    """Patient data must be ignored even where the user has rules of her own, so hers are added to, if need be."""
    own = path.read_bytes() if path.exists() else b""
    if set(rules.splitlines()) <= set(own.splitlines()):
        return False
    with atomic(path) as scratch:
        scratch.write_bytes(own + b"\n" * bool(own) + rules)
    return True


def keep_out_of_git(path: Path) -> None:
    """Before patient data is written to a file, see that no repository around it would take it.

    A `*` in the file's name stands for any text. The rule goes into the repository's private list, which is never
    committed, so the user's working tree stays as it is.
    """
    path = path.parent.resolve() / path.name
    folder = next(each for each in path.parents if each.is_dir())

    def is_taken() -> bool:
        return call(folder, "git", "check-ignore", "--quiet", "--", str(path), check=False).returncode == 1

    if not shutil.which("git") or not is_taken():
        return
    top, rules = call(folder, "git", "rev-parse", "--show-toplevel", "--git-path", "info/exclude").stdout.splitlines()
    name = re.sub(r"([][?\\ ])", r"\\\1", path.relative_to(top).as_posix())
    add_ignore_rules(folder / rules, os.fsencode(f"/{name}\n/{name}.partial\n"))
    if is_taken():
        raise InputError(f"git would take {path}, which holds patient data. Write it under the project's data/ folder.")
