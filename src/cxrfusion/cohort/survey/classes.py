"""Recognising a folder for each class."""

import re
from collections import Counter

from cxrfusion.cohort.films.folders import folders_above, is_mask
from cxrfusion.cohort.films.headers import Header
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.text import fold

_NO_CLASS = r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|images?|imgs?|films?|png|jpe?g|dicom|dcm|data(set)?|.*\d{3}.*"
_MOST_CLASSES = 20
_NUMBERED = r"(?i)((?:patient|person|subject)[_ -]?\d+)"
_OWN_FOLDER = "([^/]+)/[^/]+$"


def class_folders(films: list[Header]) -> tuple[dict[str, int], str | None]:
    """The folders' names with their numbers of films, and a pattern for the patient in a path, if one shows."""
    names = [each.name for each in films if not is_mask(each.name)]
    paths = [[part for part in folders_above(name)[::-1] if not re.fullmatch(_NO_CLASS, fold(part))] for name in names]
    for depth in range(max(map(len, paths), default=0)):
        counts = Counter(path[depth] for path in paths if len(path) > depth)
        shared = {name: count for name, count in sorted(counts.items()) if count >= MIN_SHARED}
        if len(set(map(fold, shared))) > 1 and len(counts) <= _MOST_CLASSES:
            nearest = Counter(folders_above(name)[0] for name in names if "/" in name)
            is_numbered = all(re.search(_NUMBERED, name) for name in names)
            has_own = len(nearest) > _MOST_CLASSES and nearest.total() == len(names)
            return shared, _NUMBERED if is_numbered else _OWN_FOLDER if has_own else None
    return {}, None
