"""Telling frontal films from the rest, by what a table or a DICOM header calls the view."""

import re

LATERAL = "lateral view"
OTHER = "view other than frontal"
FRONTAL = ("PA", "AP", "frontal")
NOT_FRONTAL = (LATERAL, OTHER)
UNKNOWN = "unknown"

_WORDS = {
    LATERAL: {"ll", "rl", "lat", "lateral", "laterale", "seitlich", "profil"},
    OTHER: {"axial", "coronal", "sagittal", "oblique", "decubitus", "lld", "rld", "llo", "rlo", "lao", "rao"},
    "PA": {"pa", "posteroanterior", "postero"},
    "AP": {"ap", "anteroposterior", "antero"},
    "frontal": {"frontal"},
}


def view_named(text: str) -> str:
    """One of FRONTAL, LATERAL, OTHER or UNKNOWN. "Chest PA and lateral" names a study, not a film."""
    words = set(re.findall("[a-z]+", text.casefold().replace(".", "")))
    if words == {"l"}:
        return LATERAL
    named = [view for view, known in _WORDS.items() if words & known]
    if OTHER in named:
        return OTHER
    return UNKNOWN if not named or (LATERAL in named and len(named) > 1) else named[0]
