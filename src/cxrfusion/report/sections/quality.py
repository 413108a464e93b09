"""Sections on what the models were given: its shortcuts, the processed films, and the synthetic cases."""

from typing import Any

import pandas as pd

from cxrfusion.pipeline.records import Record
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Gallery, Table, Text, drawn
from cxrfusion.report.run import Run
from cxrfusion.synthesis.quality import Measured

_MOST_FILMS = 60  # in a gallery that starts open


def audit(run: Run) -> list[Block]:
    caption = (
        "How well the label is predicted by what should not predict it. A check is flagged when even the lower bound "
        "of a class's AUROC is above the limit."
    )
    return [Table("audit", caption, tables.audit(run.audit))]


def films(run: Run) -> list[Block]:
    caption = (
        "Films as the models see them, a row for each class. Look for letters, frames or crops that differ "
        "between the rows."
    )
    if not (sheet := drawn(run.layout.report / "samples", "films", caption, private=True)):
        return []
    looked = pd.read_parquet(run.layout.looked)
    if looked.empty:
        return [*sheet, Text("No film was changed or left out for what its pixels show.")]
    note = (
        "The films below were changed or left out for what their pixels show, and appear as they were found. If one "
        "is misjudged, list it under 'trusted_films' in the description."
    )
    galleries = [
        Gallery(f"{finding} ({len(own)})", dict(zip(own["film"], own["picture"], strict=True)), len(own) > _MOST_FILMS)
        for finding, own in looked.groupby("finding")
    ]
    return [*sheet, Text(note, "note"), *galleries]


def _flat(measured: Measured) -> dict[str, Any]:
    inner = {f"{key}_{name}": value for key, each in measured if isinstance(each, Record) for name, value in each}
    return dict(measured) | inner


def synthesis(run: Run) -> list[Block]:
    useful = ["utility_synthetic_only", "utility_real_only"]
    copies = ["copies", "median_distance_synthetic", "median_distance_unseen_patients"]
    rows = {name: _flat(each) | {"rows": sum(each.added.values())} for name, each in run.synthetic_rows.items()}
    made = {name: _flat(each) for name, each in run.synthetic_films.items()}
    if not rows and not made:
        return []
    return [
        Text(
            "Synthetic cases only train, and none is scored. We measure how close unseen real patients come to a "
            "training patient. A synthetic case that comes twice as close as the closest 5% of them counts as a copy. "
            "The command cxrfusion ablate shows whether synthetic cases help.",
            "note",
        ),
        Table(
            "ctgan",
            "The CTGAN's rows. Boosted trees are trained on synthetic rows alone, or on real ones, and scored on the "
            "validation patients. The quality is SDMetrics', for which 1 is best.",
            tables.listing(rows, "fold", ["rows", *useful, "quality", *copies]),
            folded=True,
        ),
        Table(
            "cgan",
            "The CGAN's films. A logistic regression on a frozen network's features is trained and scored likewise. "
            "KID is 0 for films that the network cannot tell from real ones. The agreement is how often a film fits "
            "its own row of the table better than another patient's, where 0.5 is chance.",
            tables.listing(made, "fold", ["films", *useful, "kid", "agreement_synthetic", "agreement_real", *copies]),
            folded=True,
        ),
        *drawn(
            run.layout.report / "samples",
            "synthetic_*",
            "Real and synthetic cases of the first fold.",
            folded=True,
            private=True,
        ),
    ]
