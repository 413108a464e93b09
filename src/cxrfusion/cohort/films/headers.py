"""What a file says about itself, read without decoding its pixels."""

import re
import warnings
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import pydicom

from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.faults import UNREADABLE, FilmError
from cxrfusion.cohort.films.pixels import is_dicom

_RADIOGRAPH_MODALITIES = {"CR", "DX", "DR", "RG", "XR", "OT", "SC", ""}
# Body parts are free text in many languages, so only those known not to be a chest are refused.
_OTHER_PARTS = frozenset(
    [
        "ABDOMEN",
        "ANKLE",
        "ARM",
        "BREAST",
        "CSPINE",
        "ELBOW",
        "EXTREMITY",
        "FEMUR",
        "FOOT",
        "HAND",
        "HEAD",
        "HIP",
        "KNEE",
        "LEG",
        "LSPINE",
        "PELVIS",
        "SHOULDER",
        "SKULL",
        "WRIST",
    ]
)
_YEARS_IN = {"": 1, "Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


@dataclass(frozen=True)
class Header:
    name: str  # the path below the folder of films
    patient: str = ""
    time: datetime | None = None
    view: str = views.UNKNOWN
    tags: dict[str, str] = field(default_factory=dict)
    fault: str | None = None  # why the file cannot be a chest film
    detail: str = ""
    scanner: str = ""


def read_header(path: Path, folder: Path, keywords: tuple[str, ...]) -> Header:
    """`keywords` are the DICOM attributes that the cohort uses as features."""
    name = path.relative_to(folder).as_posix()
    try:
        if not is_dicom(path):
            return Header(name)
        with warnings.catch_warnings(action="ignore"):
            dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
            scanner = " ".join(_text(dataset, each) for each in ("Modality", "Manufacturer", "ManufacturerModelName"))
            tags = {keyword: _tag(dataset, keyword) for keyword in keywords}
            return Header(
                name,
                _text(dataset, "PatientID"),
                _time(dataset),
                _view(dataset),
                tags,
                _fault(dataset),
                scanner=scanner,
            )
    except FilmError as error:
        return Header(name, fault=error.reason)
    except Exception as error:  # a damaged header can fail anywhere in the parser
        return Header(name, fault=UNREADABLE, detail=str(error)[:200])


def _text(dataset: pydicom.Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    return "" if value is None else str(value).strip()


def _tag(dataset: pydicom.Dataset, keyword: str) -> str:
    text = _text(dataset, keyword)
    if keyword == "PatientAge" and (age := re.fullmatch(r"(\d+) ?([YMWD]?)", text.upper())):
        return f"{int(age[1]) * _YEARS_IN[age[2]]:.4f}"
    return text


def _fault(dataset: pydicom.Dataset) -> str | None:
    if "Rows" not in dataset:
        sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
        cut_short = sop_class is None or "Image Storage" in sop_class.name
        return UNREADABLE if cut_short else "DICOM object without an image"
    if _text(dataset, "Modality").upper() not in _RADIOGRAPH_MODALITIES:
        return "CT or another modality than radiography"
    return "body part other than the chest" if _text(dataset, "BodyPartExamined").upper() in _OTHER_PARTS else None


def _time(dataset: pydicom.Dataset) -> datetime | None:
    """The most exact time in the header: a date with a time of day wins over a bare date."""
    stamp = _text(dataset, "AcquisitionDateTime")
    pairs = [(stamp[:8], stamp[8:])] + [
        (_text(dataset, f"{event}Date"), _text(dataset, f"{event}Time"))
        for event in ("Acquisition", "Series", "Study", "Content")
    ]
    for date, time in sorted(pairs, key=lambda pair: not pair[1]):
        digits = re.split(r"\D", time.replace(":", ""))[0].ljust(6, "0")
        try:
            day = datetime.strptime(re.sub(r"\D", "", date), "%Y%m%d")
        except ValueError:
            continue
        return day + timedelta(hours=int(digits[:2]), minutes=int(digits[2:4]), seconds=int(digits[4:6]))
    return None


def _view(dataset: pydicom.Dataset) -> str:
    codes = [_text(item, "CodeMeaning") for item in dataset.get("ViewCodeSequence") or []]
    described = [_text(dataset, keyword) for keyword in ("SeriesDescription", "ProtocolName")]
    for text in (_text(dataset, "ViewPosition"), *codes, *described):
        if (view := views.view_named(text)) != views.UNKNOWN:
            return view
    # Rows that run from front to back, or back to front, are seen from the side.
    along_rows = (dataset.get("PatientOrientation") or [""])[0]
    return views.LATERAL if along_rows in ("A", "P") else views.UNKNOWN
