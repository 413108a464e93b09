"""What kind of image a DICOM header describes: an original chest film, a lesser form of one, or something else."""

import re
from typing import NamedTuple

from pydicom import Dataset

from cxrfusion.cohort.films.faults import UNREADABLE

_RADIOGRAPH_MODALITIES = {"CR", "DX", "DR", "RG", "XR", "OT", "SC", ""}
# Body parts are free text in many languages, so only those known not to be a chest are refused.
_OTHER_PART = re.compile(
    r"ABDOMEN(PELVIS)?|KUB|ANKLE|(FORE)?ARM|BREAST|(C|T|L|S|CT|TL|LS)?_?SPINE|CLAVICLE|COCCYX|ELBOW|EXTREMITY|FEMUR|"
    r"FINGER|FOOT|HAND|HEAD|HIP|HUMERUS|JAW|KNEE|LEG|NECK|PELVIS|SCAPULA|SHOULDER|SINUS|SKULL|THIGH|TOE|WRIST"
)
_OVERLAY = re.compile(r"\b(OVERLAY|HEAT ?MAP|ANNOTAT\w+|KEY IMAGES?|SCREEN ?(SAVE|SHOT))\b")
_SOFTWARE = re.compile(r"\b(CAD|AI|LUNIT|QXR|ANNALISE)\b")
_SEPARATED = re.compile(r"\b(BONES?|SOFT ?TISSUE|SUBTRACT\w*|SUPPRESS\w*)\b")
_DOCUMENT = re.compile(r"\b(FORM|REQUEST|REQUISITION|REFERRAL|DOCUMENTS?|REPORT|CONSENT|PAPERWORK)\b")


class Grade(NamedTuple):
    """Of two films from one examination, the one with the lower rank is the case's."""

    rank: int
    name: str


ORIGINAL = Grade(0, "original")
DERIVED = Grade(1, "derived image")
CAPTURE = Grade(2, "secondary capture")
RAW = Grade(3, "raw image for processing")


def text_of(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    return "" if value is None else str(value).strip()


def _words(dataset: Dataset, *keywords: str) -> str:
    return re.sub(r"[\W_]+", " ", " ".join(text_of(dataset, keyword) for keyword in keywords).upper())


def kind_of(dataset: Dataset) -> tuple[Grade, str | None]:
    """Its grade, and why it cannot be a chest film, if so."""
    sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    stored_as, typed = sop_class.name if sop_class else "", _words(dataset, "ImageType")
    grade = DERIVED if "DERIVED" in typed else ORIGINAL
    grade = CAPTURE if "Secondary Capture" in stored_as or "DERIVED SECONDARY" in typed else grade
    grade = (
        RAW if "For Processing" in stored_as or "PROCESSING" in text_of(dataset, "PresentationIntentType") else grade
    )
    # An original's description may name the whole examination, as in "Chest with bone suppression".
    described = f"{typed} {_words(dataset, 'SeriesDescription', 'DerivationDescription') * (grade != ORIGINAL)}"
    if "Rows" not in dataset:
        return grade, UNREADABLE if not stored_as or "Image Storage" in stored_as else "DICOM object without an image"
    faults = {
        "scanned form or report": grade != ORIGINAL and _DOCUMENT.search(described),
        "CT or another modality than radiography": text_of(dataset, "Modality").upper() not in _RADIOGRAPH_MODALITIES,
        "body part other than the chest": _OTHER_PART.fullmatch(text_of(dataset, "BodyPartExamined").upper()),
        "overlay on a film": _OVERLAY.search(described) or (grade == CAPTURE and _SOFTWARE.search(described)),
        "bone or soft-tissue image": _SEPARATED.search(described),
    }
    return grade, next((reason for reason, holds in faults.items() if holds), None)
