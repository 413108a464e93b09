"""Simulated patients: a hidden disease and severity, and what the table and the film each show of them.

The table sees the disease through the body's response, and the film through the extent and pattern
of opacities. Each is drawn with noise of its own, so neither holds the whole signal and classes overlap.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from cxrfusion.pipeline.arrays import Floats


class Disease(NamedTuple):
    share: float
    spellings: tuple[str, ...]
    age: float  # mean, in years
    male: float  # share
    severity: float  # mean, in standard deviations
    pattern: str  # of its opacities


DISEASES = {
    "normal": Disease(0.26, ("No Finding", "Normal"), 42, 0.48, -1.2, "patchy"),
    "tuberculosis": Disease(0.08, ("Tuberculosis", "TB"), 42, 0.62, 0.0, "apical"),
    "bacterial": Disease(0.10, ("Streptococcus", "Klebsiella"), 54, 0.52, 0.6, "lobar"),
    "covid19": Disease(0.30, ("COVID-19", "SARS-CoV-2"), 50, 0.70, 0.5, "peripheral"),
    "influenza": Disease(0.21, ("Influenza A", "Influenza B"), 38, 0.46, -0.1, "patchy"),
    "rsv": Disease(0.028, ("RSV",), 22, 0.50, 0.0, "central"),
    "adenovirus": Disease(0.022, ("Adenovirus",), 25, 0.55, 0.0, "central"),
}
PATTERNS = sorted({disease.pattern for disease in DISEASES.values()})
SITES = ("north", "south")
_FEWEST = 4  # patients in a leaf, however small the cohort


class Lab(NamedTuple):
    median: float
    spread: float  # standard deviation of the logarithm
    missing: float  # share of patients
    severity: float = 0  # this and `shifts` are in units of `spread`
    shifts: tuple[tuple[str, float], ...] = ()


LABS = {
    "wbc": Lab(
        7.8,
        0.35,
        0.05,
        0.2,
        (("bacterial", 1.4), ("covid19", -0.3), ("influenza", -0.6), ("adenovirus", 0.7)),
    ),
    "hemoglobin": Lab(13.2, 0.14, 0.06, -0.1, (("tuberculosis", -1.0),)),
    "platelets": Lab(240, 0.33, 0.08, 0, (("tuberculosis", 0.9), ("influenza", -0.6))),
    "lymphocytes": Lab(1.8, 0.45, 0.12, -0.3, (("covid19", -1.0), ("influenza", -0.4), ("rsv", 0.9))),
    "sodium": Lab(138, 0.026, 0.08, -0.3, (("tuberculosis", -0.6), ("covid19", -0.3))),
    "potassium": Lab(4.1, 0.12, 0.08),
    "bun": Lab(5.2, 0.5, 0.10, 0.5),
    "creatinine": Lab(74, 0.35, 0.08, 0.3),
    "alk_phos": Lab(88, 0.42, 0.30, 0, (("tuberculosis", 0.3),)),
    "ast": Lab(29, 0.55, 0.28, 0.3, (("covid19", 0.4), ("adenovirus", 0.9))),
    "albumin": Lab(35, 0.16, 0.30, -0.4, (("tuberculosis", -0.8), ("covid19", -0.4))),
    "alt": Lab(30, 0.6, 0.28, 0.2, (("covid19", 0.4), ("adenovirus", 0.6))),
    "bilirubin": Lab(8.5, 0.55, 0.32),
    "inr": Lab(1.06, 0.13, 0.40, 0.2),
    "ldh": Lab(260, 0.42, 0.50, 0.4, (("covid19", 0.8),)),
    "procalcitonin": Lab(0.12, 1.2, 0.55, 0.3, (("bacterial", 1.5),)),
    "crp": Lab(18, 1.0, 0.25, 0.5, (("bacterial", 0.9), ("covid19", 0.5), ("tuberculosis", 0.6))),
    "ferritin": Lab(240, 0.9, 0.55, 0.3, (("covid19", 1.0),)),
    "hba1c": Lab(6.6, 0.24, 0.78, 0.1),
    "d_dimer": Lab(0.7, 0.85, 0.58, 0.5, (("covid19", 0.4),)),
    "bnp": Lab(320, 1.4, 0.86, 0.4),
    "ck": Lab(105, 0.8, 0.62, 0.1, (("influenza", 0.9),)),
    "vitamin_d": Lab(36, 0.6, 0.84, 0, (("tuberculosis", -0.4),)),
}
_ORGAN_PAIRS = (("ast", "alt"), ("bun", "creatinine"), ("crp", "procalcitonin"))
_COUNTRIES = {"SA": 0.5, "AE": 0.14, "IN": 0.12, "EG": 0.09, "PK": 0.07, "PH": 0.06, "NA": 0.02}


def draw_patients(count: int, medications: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What is hidden about each patient, and her clinical record, both with a row for each."""
    leaf = _draw_leaves(count, rng)
    disease = pd.DataFrame([DISEASES[each] for each in leaf])
    age = np.clip(rng.normal(disease["age"], 17), 1, 103).round()
    severity = disease["severity"].to_numpy() + (age - 45) / 45 + rng.normal(0, 0.8, count)
    site = rng.choice(SITES, count, p=[0.73, 0.27])

    # Some of the ill have a clear film, some of the well an old scar, and some diseases look like others.
    visible = rng.random(count) < np.where(leaf == "normal", 0.12, 0.85)
    extent = visible * (0.25 + 0.75 * expit(severity + rng.normal(0, 1, count)))
    pattern = np.where(rng.random(count) < 0.25, rng.choice(PATTERNS, count), disease["pattern"])
    risk = severity + 1.5 * extent + (age - 45) / 40
    admitted = rng.random(count) < expit(1.3 * (risk - 0.7))
    died = admitted & (rng.random(count) < expit(1.1 * (risk - 3.0)))

    hidden = pd.DataFrame(
        {"leaf": leaf, "site": site, "extent": extent, "pattern": pattern, "admitted": admitted, "died": died}
    )
    hidden["call"] = _reader_calls(extent, pattern, rng)
    record = {
        "age": age,
        "sex": np.where(rng.random(count) < disease["male"], "M", "F"),
        "nationality": rng.choice(list(_COUNTRIES), count, p=list(_COUNTRIES.values())),
        **_vital_signs(leaf, severity, rng),
        **_labs(leaf, severity, site, rng),
        **_medications(age, severity, medications, rng),
    }
    return hidden, pd.DataFrame(record)


def _draw_leaves(count: int, rng: np.random.Generator) -> np.ndarray:
    counts = np.array([max(_FEWEST, round(disease.share * count)) for disease in DISEASES.values()])
    counts[counts.argmax()] += count - counts.sum()
    return rng.permutation(np.repeat(list(DISEASES), counts))


def _with_holes(values: Floats, share: float | Floats, rng: np.random.Generator) -> Floats:
    return np.where(rng.random(len(values)) < share, np.nan, values)


def _vital_signs(leaf: np.ndarray, severity: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    fever = 0.6 * (leaf != "normal") + 0.4 * (leaf == "influenza") + 0.15 * severity
    signs = {
        "bmi": rng.lognormal(np.log(27.5) - 0.14 * (leaf == "tuberculosis"), 0.19).round(1),
        "temperature": rng.normal(37 + fever, 0.7).round(1),
        "spo2": (100 - rng.lognormal(1.2 + 0.35 * severity, 0.45)).clip(55, 100).round(),
        "mews": rng.poisson(np.exp(0.4 + 0.5 * severity)).clip(0, 14).astype(float),
    }
    return {name: _with_holes(values, 0.05, rng) for name, values in signs.items()}


def _labs(leaf: np.ndarray, severity: Floats, site: np.ndarray, rng: np.random.Generator) -> dict[str, Floats]:
    response = rng.gamma(4, 0.25, len(leaf))
    noise = {name: rng.normal(size=len(leaf)) for name in LABS}
    for first, second in _ORGAN_PAIRS:
        noise[second] = 0.7 * noise[first] + np.sqrt(1 - 0.7**2) * noise[second]
    columns = {}
    for name, lab in LABS.items():
        shift = sum(size * (leaf == disease) for disease, size in lab.shifts)
        values = lab.median * np.exp(lab.spread * (noise[name] + lab.severity * severity + shift * response))
        # Which tests were ordered depends on the site and never on the disease, so holes are no shortcut.
        missing = lab.missing * np.where(site == SITES[0], 1.03, 0.9)
        columns[f"lab_{name}"] = _with_holes(values.round(0 if lab.median > 70 else 2), missing, rng)
    return columns


def _medications(age: Floats, severity: Floats, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """A few common drugs, and a long tail of rare ones. The old and the very ill take more."""
    burden = np.exp((age - 45) / 50 + 0.2 * severity)
    rates = 0.16 / np.arange(1, count + 1) ** 0.48
    return {f"med_{i + 1:03}": (rng.random(len(age)) < rate * burden).astype(float) for i, rate in enumerate(rates)}


def _reader_calls(extent: Floats, pattern: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A reader sees only the film, names the commonest cause of its pattern, and reads most films."""
    cause = {each.pattern: name for name, each in sorted(DISEASES.items(), key=lambda item: item[1].share)}
    cause["patchy"] = "influenza"
    seen = np.where(rng.random(len(extent)) < 0.2, rng.choice(PATTERNS, len(extent)), pattern)
    call = np.where(extent + rng.normal(0, 0.2, len(extent)) > 0.3, [cause[each] for each in seen], "normal")
    return np.where(rng.random(len(extent)) < 0.7, call, "")
