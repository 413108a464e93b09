"""A model from half of kermany's patients, validated on the other half: `python -m benchmarks.validation DATA`.

Then the focus class is thinned to a third. Recalibration is cross-validated on those patients. Also, one part of them
recalibrates the model, and the other tests it.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import cxrfusion
from benchmarks.study import RESULTS, Record, public_data, study
from cxrfusion.pipeline.documents import read_yaml
from cxrfusion.pipeline.layout import TEMPLATE
from cxrfusion.pipeline.storage import read_json

MEASURES = ("auroc", "observed_over_expected", "log_loss")


def main(data: Path, folder: Path, record: Record) -> None:
    table, own = pd.read_csv(data / "kermany/labels.csv"), cxrfusion.Study(folder)
    description = read_yaml(TEMPLATE / "cohorts/kermany.yaml") | {"images": data.resolve() / "kermany/images"}
    patients = np.random.default_rng(0).permutation(table["patient"].unique())
    place = table["patient"].map(pd.Series(np.arange(len(patients)), patients))
    is_new, is_kept = place >= len(patients) // 2, (table["finding"] != "viral") | (place % 3 == 0)
    scores = own.run(description | {"table": table[~is_new]}, ["stack"]).scores
    record["cross-validation in the first half"] = {
        "cases": read_json(own.layout.metric("cohort"))["cases"],
        **{key: {"value": scores[key]["stack"]} for key in ("auroc", "log_loss")},
    }
    saved, better = folder / "data/models/stack", folder / "data/recalibrated"

    def validated(model: Path, rows: pd.Series, copy: Path | None = None) -> tuple[dict, dict]:
        """As the model was saved, and recalibrated in cross-validation."""
        found = own.validate(model, description | {"table": table[rows]}, name="other", recalibrate=copy).metrics
        both = found["scores"] | found, found["recalibrated"]
        return tuple({"cases": found["cases"], **{key: each[key] for key in MEASURES if key in each}} for each in both)

    thinned = is_new & is_kept
    record["the other half"] = validated(saved, is_new)[0]
    record["with fewer viral"], record["the same, recalibrated in cross-validation"] = validated(saved, thinned)
    validated(saved, thinned & (place % 2 == 0), better)
    record["one half of those"] = validated(saved, thinned & (place % 2 == 1))[0]
    record["the same, recalibrated on the remaining half"] = validated(better, thinned & (place % 2 == 1))[0]


if __name__ == "__main__":
    with study() as project:
        main(public_data(), project.sharing_cache().root, Record("validation", RESULTS))
