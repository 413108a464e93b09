"""A cohort that is a table of invented patients, with ticks, extreme values and cells that say "not done"."""

import numpy as np
import pandas as pd
from projects import Project
from scipy.special import expit

APPROACHES = ["logistic", "risk", "stack", "clinical"]
DESCRIPTION = """
table: table.csv
patient: id
features: {numeric: [ldh, spo2, weight, smoker, troponin], categorical: [sex, diabetes, culture]}
scores: [news]
baselines: {vitals: [spo2, weight]}
targets: {death: {column: died, classes: {survived: [N], died: [Y]}}}
"""


def patients(count, seed):
    rng = np.random.default_rng(seed)
    ldh, spo2, ticked = (
        rng.lognormal(5.7, 0.5, count).round(),
        rng.normal(93, 3, count).round(),
        rng.random((3, count)) < 0.3,
    )
    died = rng.random(count) < expit(2.5 * np.log(ldh / 450) + (93 - spo2) / 4 + 1.5 * ticked.sum(axis=0) - 1.5)
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{number}" for number in range(count)],
            "ldh": ldh,
            "spo2": spo2,
            "weight": rng.normal(75, 12, count).round(),
            "troponin": np.where(rng.random(count) < 0.8, "not done", rng.integers(1, 99, count).astype(str)),
            "sex": rng.choice(["M", "F"], count),
            "diabetes": np.where(ticked[0], "Y", np.where(rng.random(count) < 0.02, "N", "")),
            "culture": np.where(ticked[1], "positive", ""),
            "smoker": np.where(ticked[2], "1", ""),
            "news": np.where(rng.random(count) < 0.8, ((99 - spo2).clip(0) // 2 + rng.integers(0, 3, count)), np.nan),
            "died": np.where(died, "Y", "N"),
        }
    )


def trained(root, table, last="report", drawn=False, **changes):
    project = Project.new(root, cohort="ward", **{"approaches": APPROACHES} | changes)
    (root / "cohorts/ward.yaml").write_text(DESCRIPTION)
    (root / "data/raw/ward").mkdir(parents=True)
    table.to_csv(root / "data/raw/ward/table.csv", index=False)
    return project.run(
        last=last, drawn=drawn, skip=("simulate",) if last == "report" else ("simulate", "explore", "samples")
    )
