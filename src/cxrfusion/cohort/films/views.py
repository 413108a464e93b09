"""Telling frontal films from the rest, by what a table or a DICOM header calls the view."""

import functools
import re
import unicodedata

LATERAL = "lateral view"
OTHER = "view other than frontal"
FRONTAL = ("PA", "AP", "frontal")
NOT_FRONTAL = (LATERAL, OTHER)
UNKNOWN = "unknown"

_WORDS = {
    LATERAL: r"\b(ll|rl|lat|lateral\w*|lateraal|seit\w*|profil\w*|perfil|boczn\w*|sivu\w*|yan|бок\w*)\b|^l$|[侧側측]",
    OTHER: r"\b(axial|coronal|sagittal|obli\w+|schrag|decubitus|lld|rld|llo|rlo|lao|rao)\b|斜位",
    "PA": r"\b(pa|postero\w*)\b",
    "AP": r"\b(ap|antero\w*)\b",
    "frontal": r"\b(frontal\w*|frente|face|прям\w*)\b|正[位面侧側]|정면",
}


@functools.lru_cache(maxsize=4096)
def view_named(text: str) -> str:
    """One of FRONTAL, LATERAL, OTHER or UNKNOWN. "Chest PA and lateral" names a study, not a film."""
    bare = re.sub("[\u0300-\u036f.]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = re.sub(r"[\W\d_]+", " ", unicodedata.normalize("NFC", bare)).strip()
    named = [view for view, known in _WORDS.items() if re.search(known, words)]
    if OTHER in named:
        return OTHER
    return UNKNOWN if not named or (LATERAL in named and len(named) > 1) else named[0]
