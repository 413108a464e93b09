"""What a file says about itself, read without decoding its pixels."""

import re
import warnings
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pydicom

from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.faults import UNREADABLE, FilmError
from cxrfusion.cohort.films.files import list_films, open_file
from cxrfusion.cohort.films.kinds import ORIGINAL, Grade, kind_of, text_of
from cxrfusion.cohort.films.pixels import is_dicom
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.errors import brief
from cxrfusion.pipeline.workers import spread_items

PERSON = {"IssuerOfPatientID": "issuer", "PatientSex": "sex", "PatientBirthDate": "birth date"}
_UNSTATED = {"o", "u", "19000101", "00000000", "00010101"}
_WORTH_WORKERS = 4000  # files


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
    grade: Grade = ORIGINAL
    study: str = ""
    person: tuple[str, ...] = ("",) * len(PERSON)  # what tells two people with one id apart

    @property
    def is_usable(self) -> bool:
        return not self.fault and self.view not in views.NOT_FRONTAL


def read_header(path: Path, folder: Path, keywords: tuple[str, ...]) -> Header:
    """`keywords` are the DICOM attributes that the cohort uses as features."""
    name = path.relative_to(folder).as_posix()
    try:
        with open_file(path) as file:
            if not is_dicom(path, file):
                return Header(name)
            with warnings.catch_warnings(action="ignore"):
                return _header(name, pydicom.dcmread(file, force=True, stop_before_pixels=True), keywords)
    except FilmError as error:
        return Header(name, fault=error.reason)
    except Exception as error:  # a damaged header can fail anywhere in the parser
        return Header(name, fault=UNREADABLE, detail=brief(error))


def _header(name: str, dataset: pydicom.Dataset, keywords: tuple[str, ...]) -> Header:
    grade, fault = kind_of(dataset)
    person = (fold(text_of(dataset, keyword)) for keyword in PERSON)
    return Header(
        name,
        text_of(dataset, "PatientID"),
        _time(dataset),
        _view(dataset),
        {keyword: text_of(dataset, keyword) for keyword in keywords},
        fault,
        scanner=" ".join(text_of(dataset, each) for each in ("Modality", "Manufacturer", "ManufacturerModelName")),
        grade=grade,
        study=text_of(dataset, "StudyInstanceUID"),
        person=tuple("" if each in _UNSTATED else each for each in person),
    )


def read_headers(folder: Path, keywords: tuple[str, ...]) -> dict[str, Header]:
    """Of every file below a folder, by name."""
    files, work = list_films(folder), partial(read_header, folder=folder, keywords=keywords)
    return {each.name: each for each in spread_items(work, files, "Reading headers", len(files) < _WORTH_WORKERS)}


def _time(dataset: pydicom.Dataset) -> datetime | None:
    """The most exact time in the header: a date with a time of day wins over a bare date."""
    stamp = text_of(dataset, "AcquisitionDateTime")
    pairs = [(stamp[:8], stamp[8:])] + [
        (text_of(dataset, f"{event}Date"), text_of(dataset, f"{event}Time"))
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
    codes = [text_of(item, "CodeMeaning") for item in dataset.get("ViewCodeSequence") or []]
    described = [text_of(dataset, keyword) for keyword in ("SeriesDescription", "ProtocolName")]
    for text in (text_of(dataset, "ViewPosition"), *codes, *described):
        if (view := views.view_named(text)) != views.UNKNOWN:
            return view
    # Rows that run from front to back, or back to front, are seen from the side.
    along_rows = (dataset.get("PatientOrientation") or [""])[0]
    return views.LATERAL if along_rows in ("A", "P") else views.UNKNOWN
