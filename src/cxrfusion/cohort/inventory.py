"""The files that make up a cohort, wherever its links and absolute paths lead."""

import hashlib
import os
from pathlib import Path

from cxrfusion.cohort.description import Description, require_files
from cxrfusion.core import paths


def list_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    return sorted(Path(parent, name) for parent, _, names in walk for name in names)


def cohort_stamp(description: Description, folder: Path) -> str:
    """Changes when any file that the description reads is added, changed or deleted. DVC sees none behind a link."""
    if folder == paths.DEMO:  # a later stage writes it, and it has no links
        return ""
    require_files(description, folder)
    files = [folder / description.table]
    files += [path for name in (description.images, description.masks) if name for path in list_files(folder / name)]
    total = hashlib.sha256()
    for path in files:
        about = path.stat() if path.exists() else path.lstat()  # `ingest` names a link that leads nowhere
        # The time of the last change of status cannot be carried over by a copy, as that of the content can.
        total.update(ascii((str(path), about.st_size, about.st_mtime_ns, about.st_ctime_ns)).encode())
    return total.hexdigest()
