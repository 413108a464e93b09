"""How often the look at the pixels is right on public films: python -m benchmarks.look FOLDER"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.cohort.films.decoding import working_copies
from cxrfusion.cohort.films.look import POSES, judged, scores
from cxrfusion.cohort.films.names import NameIndex

COHORTS = ("rsna", "nih", "kermany", "cohen", "pooled")


def _films(folder: Path) -> dict[str, list[Path]]:
    """By their publisher's view. Only `cohen` has others than frontal ones."""
    files = {path.name: path for path in sorted(folder.glob("dicom/*")) + sorted(folder.glob("images/*"))}
    if folder.name != "cohen":
        return {"frontal": list(files.values())}
    table, index = pd.read_csv(folder / "metadata.csv"), NameIndex(files)
    views = {"frontal": ["PA", "AP", "AP Supine"], "laterals": ["L"], "ct": ["Axial", "Coronal"]}
    names = {kind: table.loc[table["view"].isin(own), "filename"] for kind, own in views.items()}
    return {kind: [files[found] for name in own for found in index.find(name)] for kind, own in names.items()}


def measure(data: Path, name: str) -> dict:
    """Each frontal film is judged as published, and again in one of the seven other poses, which take turns."""
    films = _films(data / name)
    frontal, changed, undone = films.pop("frontal"), {}, []
    for number, (path, copy) in enumerate(zip(frontal, working_copies(frontal, 512, None), strict=True)):
        pose, fault = judged(copy.scores)
        changed |= {path.name: fault or " and ".join(pose.changes)} if fault or pose.changes else {}
        planted = POSES[1 + number % 7]
        moved = np.rot90(255 - copy.pixels if planted.negative else copy.pixels, planted.turns)
        undone.append(judged(scores(moved)) == (planted, None))
    caught = {
        f"{kind}_caught": np.mean([judged(copy.scores)[1] is not None for copy in working_copies(own, 512, None)])
        for kind, own in films.items()
    }
    return {"films": len(frontal), "planted_undone": np.mean(undone), **caught, "changed_or_left_out": changed}


if __name__ == "__main__":
    print(json.dumps({name: measure(Path(sys.argv[1]), name) for name in COHORTS}, indent=2))
