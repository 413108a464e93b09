"""Saving a drawn film as a scanner would."""

from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, JPEG2000Lossless, RLELossless, generate_uid

from cxrfusion.pipeline.arrays import Floats

_BITS = 12


def write_dicom(path: Path, film: Floats, patient: str, taken: datetime, view: str, rng: np.random.Generator) -> None:
    """A fifth of the films are MONOCHROME1, and a tenth are compressed."""
    top = 2**_BITS - 1
    inverted = rng.random() < 0.2
    stored = np.rint((1 - film if inverted else film) * top).astype(np.uint16)

    dataset = Dataset()
    dataset.SOPClassUID = DigitalXRayImageStorageForPresentation
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, keyword, generate_uid(entropy_srcs=[keyword, patient, path.name]))
    dataset.Modality, dataset.BodyPartExamined, dataset.ViewPosition = "DX", "CHEST", view
    dataset.PatientID, dataset.ImageComments = patient, "simulated"
    dataset.StudyDate, dataset.StudyTime = f"{taken:%Y%m%d}", f"{taken:%H%M%S}"
    dataset.WindowCenter, dataset.WindowWidth = 2 ** (_BITS - 1), 2**_BITS
    dataset.set_pixel_data(stored, "MONOCHROME1" if inverted else "MONOCHROME2", _BITS, generate_instance_uid=False)
    if rng.random() < 0.1:
        dataset.compress(RLELossless if rng.random() < 0.5 else JPEG2000Lossless, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)
