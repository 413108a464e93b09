"""Small hospital exports, made in a test."""

import numpy as np
import pandas as pd
from projects import DEFAULTS
from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, generate_uid

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Cohort, Description
from cxrfusion.cohort.ingest import ingest
from cxrfusion.cohort.simulate.chest import frontal_film
from cxrfusion.cohort.tree import LabelTree

TARGET = {"column": "finding", "classes": {"well": ["well"], "ill": ["ill"]}}


def chest(seed=0, size=96):
    film = frontal_film(size, "lobar", 0.5, np.random.default_rng(seed))
    return (film - film.min()) / np.ptp(film)


def dicom(path, pixels=None, bits=12, photometric="MONOCHROME2", seed=0, **tags):
    pixels = np.rint(chest(seed) * 4095).astype(np.uint16) if pixels is None else pixels
    dataset = Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = DigitalXRayImageStorageForPresentation, generate_uid()
    dataset.set_pixel_data(pixels, photometric, bits)
    for keyword, value in ({"Modality": "DX", "ViewPosition": "PA"} | tags).items():
        setattr(dataset, keyword, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return dataset


def describe(**keys):
    return Description.model_validate({"table": "table.csv", "patient": "id", "targets": {"diagnosis": TARGET}} | keys)


def ingested(folder, text=None, **keys):
    if text is not None:
        (folder / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / "scratch").mkdir(exist_ok=True)
    return ingest(Cohort("test", describe(**keys), folder), None, folder / "scratch", DEFAULTS.ingest, folder / "cache")


def made_cases(labels, groups=None, **columns):
    labels = np.asarray(labels)
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    tree = LabelTree.of([[f"leaf{index}"] for index in range(labels.max() + 1)])
    frame = pd.DataFrame(
        {"patient": groups.astype(str), "film": "", "group": groups, "label": labels, "site": ""} | columns
    )
    return Cases("test", "diagnosis", describe(features={"numeric": ["x"]}), tree, tree.leaves[-1], frame)
