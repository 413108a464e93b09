"""From training to a manuscript and a validation, on a small and a large table: `python -m benchmarks.reporting`."""

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.study import Record, study

_DESCRIPTION = """
table: table.csv
patient: id
site: site
features: {numeric: ["x*"]}
scores: [x0]
baselines: {two: [x1, x2]}
targets: {outcome: {column: y, classes: {well: [0], ill: [1]}}}
"""
_VALIDATE = "import cxrfusion; cxrfusion.Study('.').validate('data/models/stack', 'other')"

if __name__ == "__main__":
    record = Record("reporting")
    for patients in (500, 45000):
        values, labels = make_classification(2 * patients, 30, n_informative=8, weights=[0.8], random_state=0)
        table = pd.DataFrame(values.round(3)).add_prefix("x").rename_axis("id")
        table = table.assign(y=labels, site=table.index % 3)
        with study("own", approaches=["stack", "clinical"]) as project:
            for name, rows in (("own", table[:patients]), ("other", table[patients:])):
                (project.layout.raw / name).mkdir()
                rows.to_csv(project.layout.raw / name / "table.csv")
                (project.root / f"cohorts/{name}.yaml").write_text(_DESCRIPTION)
            for title, command in (
                ("dvc repro", ("dvc", "repro")),
                ("validate", ("cxrfusion", "validate", "data/models/stack", "other")),
                ("validate from Python", ("python", "-c", _VALIDATE)),
            ):
                cost = project.run(*command)
                record[f"{patients}: {title}"] = {"seconds": cost.seconds, "peak_mb": cost.megabytes, **cost.stages}
