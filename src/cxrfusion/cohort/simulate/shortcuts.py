"""Shortcuts planted on request, to try the audit on. Each marks most COVID-19 patients and few others."""

import numpy as np
import pandas as pd

from cxrfusion.cohort.simulate.patients import SITES
from cxrfusion.pipeline.arrays import Floats


def plant(shortcut: str | None, hidden: pd.DataFrame, record: pd.DataFrame, rng: np.random.Generator) -> None:
    """Changes the frames in place. `hidden` gains `marked`, which the films follow."""
    marked = rng.random(len(hidden)) < np.where(hidden["leaf"] == "covid19", 0.98, 0.02)
    hidden["marked"] = marked
    if shortcut == "site":
        hidden["site"] = np.array(SITES)[marked.astype(int)]
    elif shortcut == "missingness":
        record["lab_ferritin"] = record["lab_ferritin"].fillna(record["lab_ferritin"].median()).where(marked)
        record["lab_d_dimer"] = record["lab_d_dimer"].where(marked)
    elif shortcut == "single_feature":
        record["med_001"] = (hidden["leaf"] == "covid19").astype(float)


def with_marker(film: Floats) -> Floats:
    """A bright tag over the neck, as one ward's radiographers might leave."""
    side = len(film)
    film[: side // 7, side * 7 // 16 : side * 9 // 16] = 1
    return film
