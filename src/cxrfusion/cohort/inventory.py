"""The files that make up a cohort, wherever its links and absolute paths lead."""

import os
from pathlib import Path

from cxrfusion.cohort.description import Cohort
from cxrfusion.pipeline.stamps import digest_of
from cxrfusion.pipeline.storage import file_status


def list_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=refuse, followlinks=True)
    return sorted(Path(parent, name) for parent, _, names in walk for name in names)


def cohort_stamp(cohort: Cohort) -> str:
    """Changes when any file that the description reads is added, changed or deleted. DVC sees none behind a link."""
    return digest_of(
        [
            (key, str(path.relative_to(source)), file_status(path))
            for key, source in cohort.sources().items()
            for path in (list_files(source) if source.is_dir() else [source])
        ]
    )
