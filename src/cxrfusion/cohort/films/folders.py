"""The table that stands for a folder of films with a folder for each class."""

import posixpath
from collections import Counter
from pathlib import Path, PurePosixPath

import pandas as pd

from cxrfusion.cohort.description import FOLDER, HEADER_PATIENT, PATH
from cxrfusion.cohort.films.headers import Header, read_headers
from cxrfusion.cohort.tables.labels import read_leaves
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import NOT_MEASURED, fold
from cxrfusion.pipeline.errors import InputError

_TWO_CLASSES = "(under the folders of two classes)"
_MOST_FILMS = 20  # that one id has without doubt; with more, and most of the folder's, it stands for "anonymous"


def folders_above(name: str) -> list[str]:
    """Those of a film's path, from the nearest outwards."""
    return [part.removesuffix(".zip") for part in PurePosixPath(name).parts[-2::-1]]


def is_mask(name: str) -> bool:
    return any("mask" in fold(each) for each in folders_above(name))


def folder_table(folder: Path, target: Target) -> Table:
    """A row for each film: its path, the folder above it that names a class, and its header's patient.

    A film whose header names nobody has its path there, and so is a patient of its own.
    """
    headers = read_headers(folder.absolute(), ())
    films = [each for each in headers.values() if not each.fault and not is_mask(each.name)]
    if not films:
        raise InputError(f"{folder} has no films. Correct 'images' in the cohort's description.")
    # A folder above every film, such as the one that a download unpacks into, is no class.
    depth = len(PurePosixPath(posixpath.commonpath([posixpath.dirname(film.name) for film in films])).parts)
    paths = [folders_above(film.name)[::-1][depth:] or folders_above(film.name)[:1] for film in films]
    names = pd.Series(list({name for path in paths for name in path}), dtype=object)
    leaf_of, ids = read_leaves(names, target).set_axis(names).dropna(), Counter(film.patient for film in films)

    def label(path: list[str]) -> str:
        """A path that names two classes is of neither."""
        named = {leaf_of[name]: name for name in path if name in leaf_of}
        return _TWO_CLASSES if len(named) > 1 else next(iter([*named.values(), *path[::-1]]), "")

    def patient(film: Header) -> str:
        is_anonymous = fold(film.patient) in NOT_MEASURED or ids[film.patient] > max(_MOST_FILMS, len(films) / 4)
        return film.name if is_anonymous else film.patient

    rows = [(film.name, label(path), patient(film)) for film, path in zip(films, paths, strict=True)]
    return Table(
        folder, [[PATH], [FOLDER], [HEADER_PATIENT]], pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    )
