"""The table that stands for a folder of films with a folder for each class."""

from collections import Counter
from pathlib import Path, PurePosixPath

import pandas as pd

from cxrfusion.cohort.description import FOLDER, HEADER_PATIENT, PATH
from cxrfusion.cohort.films.headers import read_headers
from cxrfusion.cohort.tables.labels import read_leaves
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import NOT_MEASURED, fold
from cxrfusion.pipeline.errors import InputError

_MOST_FILMS = 20  # that one id has without doubt; with more, and most of the folder's, it stands for "anonymous"


def folders_above(name: str) -> list[str]:
    """Those of a film's path, from the nearest outwards."""
    return [part.removesuffix(".zip") for part in PurePosixPath(name).parts[-2::-1]]


def is_mask(name: str) -> bool:
    return any("mask" in fold(each) for each in folders_above(name))


def folder_table(folder: Path, target: Target) -> Table:
    """A row for each film: its path, the nearest folder above it that names a class, and its header's patient.

    A film whose header names nobody has its path there, and so is a patient of its own.
    """
    headers = read_headers(folder.absolute(), ())
    films = [each for each in headers.values() if not each.fault and not is_mask(each.name)]
    if not films:
        raise InputError(f"{folder} has no films. Correct 'images' in the cohort's description.")
    names = pd.Series(list({each for film in films for each in folders_above(film.name)}), dtype=object)
    classes, ids = set(names[read_leaves(names, target).notna()]), Counter(film.patient for film in films)
    rows = [
        (
            film.name,
            max(folders_above(film.name), key=classes.__contains__, default=""),
            film.name
            if fold(film.patient) in NOT_MEASURED or ids[film.patient] > max(_MOST_FILMS, len(films) / 4)
            else film.patient,
        )
        for film in films
    ]
    return Table(
        folder, [[PATH], [FOLDER], [HEADER_PATIENT]], pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    )
