"""A model from half of kermany's patients, validated on the other half: `python -m benchmarks.validation DATA FOLDER`.

Then the focus class is thinned to a third. Recalibration is cross-validated on those patients. Also, one part of them
recalibrates the model, and the other tests it.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import cxrfusion
from cxrfusion.evaluation.results import Span
from cxrfusion.pipeline.documents import read_yaml
from cxrfusion.pipeline.layout import TEMPLATE
from cxrfusion.report.numbers import span


def in_words(found: dict) -> str:
    keys = ("auroc", "log_loss", "calibration_slope", "observed_over_expected")
    return "; ".join(f"{key} {span(Span(**found[key]))}" for key in keys if key in found)


def main(data: Path, folder: Path) -> None:
    table, study = pd.read_csv(data / "kermany/labels.csv"), cxrfusion.Study(folder)
    description = read_yaml(TEMPLATE / "cohorts/kermany.yaml") | {"images": data.resolve() / "kermany/images"}
    patients = np.random.default_rng(0).permutation(table["patient"].unique())
    place = table["patient"].map(pd.Series(np.arange(len(patients)), patients))
    is_new, is_kept = place >= len(patients) // 2, (table["finding"] != "viral") | (place % 3 == 0)
    result = study.run(description | {"table": table[~is_new]}, ["stack"])
    print(f"cross-validated AUROC on the first half: {result.scores['auroc']['stack']:.3f}")

    saved, better = folder / "data/models/stack", folder / "data/recalibrated"
    first, second = (is_new & is_kept & (place % 2 == part) for part in (0, 1))
    for title, model, rows, options in (
        ("the other half", saved, is_new, {}),
        ("thinned", saved, is_new & is_kept, {}),
        ("thinned, first part", saved, first, {"recalibrate": better}),
        ("thinned, second part", saved, second, {}),
        ("thinned, second part, recalibrated on the first", better, second, {}),
    ):
        start = time.perf_counter()
        found = study.validate(model, description | {"table": table[rows]}, name="other", **options).metrics
        print(f"{title}: {found['cases']} cases in {time.perf_counter() - start:.0f} s")
        print("  as saved:", in_words(found["scores"] | found))
        print("  recalibrated, in cross-validation:", in_words(found["recalibrated"]), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
