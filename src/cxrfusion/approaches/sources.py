"""Loading an approach's inputs for one fold from the earlier stages' files."""

from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.approaches.inputs import Inputs, Labelled, Task
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.arrays import Ints
from cxrfusion.core.parameters import Modality
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.order import Synthetic


def gathered(approach: str, root: Path = Path()) -> Path:
    return root / paths.INPUTS / approach / "features"


def load_inputs(approach: str, modalities: list[Modality], count: int, fold: Fold, root: Path) -> Inputs:
    """Every case of the cohort, with the table as this fold prepared it."""
    folder = gathered(approach, root)
    return Inputs(
        count,
        Films.load(root / paths.IMAGES) if "image" in modalities else None,
        {path.stem: np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))},
        pd.read_parquet(root / paths.TABLE) if "table" in modalities else None,
        Imputed.load(folder / fold.name) if (folder / fold.name).is_dir() else None,
    )


def load_task(approach: str, cases: Cases, inputs: Inputs, fold: Fold, seed: int, root: Path) -> Task:
    """The fold's training and validation cases, and no others."""

    def labelled(rows: Ints) -> Labelled:
        return Labelled(inputs.take(rows), cases.labels[rows], cases.groups[rows])

    synthetic = None
    if made := Synthetic.load(root / paths.INPUTS / approach / "synthetic", fold.name):
        count = len(made.labels)
        films = None if made.films is None else Films.of(made.films)
        rows = None if made.rows is None or not inputs.imputed else Imputed(inputs.imputed.projection, made.rows)
        synthetic = Labelled(Inputs(count, films, imputed=rows), made.labels, np.full(count, -1))
    filmless = None
    if len(fold.filmless) and inputs.table is not None:
        table, about = cases.filmless_table, cases.filmless.iloc[fold.filmless]
        groups = about["group"].to_numpy(int) + cases.groups.max() + 1
        filmless = Labelled(Inputs(len(table), table=table).take(fold.filmless), about["label"].to_numpy(int), groups)
    return Task(cases.tree, labelled(fold.train), labelled(fold.validation), seed, synthetic, filmless)
