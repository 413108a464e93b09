"""The features stage: all that one approach needs, in a folder that changes only when that does."""

import shutil
from pathlib import Path

import numpy as np

from cxrfusion.approaches.setup import Needs
from cxrfusion.core import paths
from cxrfusion.core.storage import atomic, write_json
from cxrfusion.features.extract import extract
from cxrfusion.prepare.films import Films


def gather(needs: Needs, folder: Path) -> None:
    with atomic(folder, folder=True) as scratch:
        write_json(scratch / "needs.json", needs.model_dump(exclude={"weights"}))
        for extractor in needs.extractors:
            np.save(scratch / f"{extractor.key}.npy", extract(extractor, Films.load(), needs.weights, paths.CACHE))
        if needs.imputed:
            shutil.copytree(paths.IMPUTED, scratch, dirs_exist_ok=True)
