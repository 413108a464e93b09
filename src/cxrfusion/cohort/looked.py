"""data/looked.parquet: every film that the look at the pixels changed or left out, as it was found."""

from pathlib import Path

import pandas as pd

from cxrfusion.cohort.films.archive import Archive
from cxrfusion.pipeline.storage import atomic


def _finding(archive: Archive, name: str) -> str:
    fault = archive.headers[name].fault
    return f"Left out: {fault}" if fault else f"Put right: {' and '.join(archive.decoded[name].pose.changes)}"


def looked(archive: Archive | None) -> pd.DataFrame:
    """`film`, `finding`, and a small `picture` as JPEG."""
    rows = [(name, _finding(archive, name), picture) for name, picture in archive.as_found.items()] if archive else []
    return pd.DataFrame(rows, columns=["film", "finding", "picture"])


def save_looked(archive: Archive | None, path: Path) -> None:
    with atomic(path) as scratch:
        looked(archive).to_parquet(scratch)
