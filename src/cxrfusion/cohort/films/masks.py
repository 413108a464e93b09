"""A cohort's own lung masks."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from cxrfusion.cohort.films.display import Arrangement
from cxrfusion.cohort.films.files import list_films
from cxrfusion.cohort.films.names import NameIndex
from cxrfusion.cohort.films.pixels import decode
from cxrfusion.pipeline.arrays import Pixels
from cxrfusion.pipeline.errors import InputError

_SIDE = re.compile(r"(?i)[-_. ]?(left|right)|(?:[-_. ]|(?<![^/]))[lr](?=[-_./])")


def find_masks(folder: Path, films: Iterable[str]) -> dict[str, list[Path]]:
    """The mask of each film that has one under its stem, or its two if their names differ only by left and right."""
    names, sides = [path.relative_to(folder).as_posix() for path in list_films(folder)], defaultdict(list)
    for name in names:
        sides[_SIDE.sub("", name).lstrip("/")].append(name)
    own, joined = NameIndex(names), NameIndex(sides)
    masks: dict[str, list[Path]] = {}
    for film in films:
        stems = Path(film).with_suffix("").as_posix(), Path(film).stem
        found = next(filter(None, map(own.find, stems)), [])
        if len(found) != 1 and len(pair := next(filter(None, map(joined.find, stems)), [])) == 1:
            found = sides[pair[0]]
        elif len(found) > 1:
            raise InputError(f"{folder} has several masks for {film}: {', '.join(found)}. Keep one.")
        masks |= {film: [folder / name for name in found]} if found else {}
    return masks


def read_mask(paths: list[Path], film: Pixels, moved: Arrangement) -> Pixels:
    """At the film's size. If the film was moved, its mask may have been drawn on either form: lungs are the darker."""
    parts = [decode(path)[0] for path in paths]
    forms = [
        np.any([cv2.resize(each.of(part), film.shape[::-1]) > 0.5 for part in parts], axis=0)
        for each in dict.fromkeys([moved, Arrangement()])
    ]
    return min(forms, key=lambda mask: film[mask].sum() / max(mask.sum(), 1)).astype(np.uint8)
