"""The features stage: all that one approach needs, in a folder that changes only when that does."""

import shutil
from pathlib import Path

from cxrfusion.approaches.setup import Needs
from cxrfusion.core import paths
from cxrfusion.core.rows import row_writer
from cxrfusion.core.storage import atomic, write_json
from cxrfusion.features.extract import stream
from cxrfusion.prepare.films import Films


def gather(needs: Needs, folder: Path) -> None:
    with atomic(folder, folder=True) as scratch:
        write_json(scratch / "needs.json", needs.model_dump(exclude={"weights"}))  # DVC warns of an empty folder
        for extractor in needs.extractors:
            films = Films.load()
            with row_writer(scratch / f"{extractor.key}.npy", len(films)) as write:
                for row in stream(extractor, films, needs.weights, paths.CACHE):
                    write(row)
        if needs.imputed:
            shutil.copytree(paths.IMPUTED, scratch, dirs_exist_ok=True)
