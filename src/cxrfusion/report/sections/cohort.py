"""Sections on the data: who the patients are, whether they are enough, their shortcuts, films and synthetic cases."""

import re

import pandas as pd

from cxrfusion.evaluation.characteristics import further_summaries
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Gallery, Picture, Table, Text, drawn
from cxrfusion.report.flow import Lanes, flow_figure, flow_table, lanes_of
from cxrfusion.report.numbers import p_value, span
from cxrfusion.report.run import Run
from cxrfusion.report.style import single

_MOST_FILMS = 60  # in a gallery that starts open
SMD = "SMD is the absolute standardised difference; above 0.1 is usually taken as an imbalance."


def flow_blocks(lanes: Lanes, simulated: bool) -> list[Block]:
    caption = "From the export to the analysis. Each box is the one above it, less what is set beside the arrow."
    return [
        Picture("flow", caption, [flow_figure(lane, steps, simulated) for lane, steps in lanes.items()]),
        Table("flow", "The numbers of the flow diagram.", flow_table(lanes), folded=True),
    ]


def _unguarded(cell: str) -> str:
    """As it was before `write_csv` kept a spreadsheet from running it."""
    return re.sub(r"^'(?=[-=+@])", "", cell)


def _characteristics(run: Run) -> list[Block]:
    """Table 1 has one summary of each timed test."""
    cases, rows = run.cases, pd.read_csv(run.layout.metrics / "characteristics.csv", dtype=str, keep_default_na=False)
    rows = rows.map(_unguarded).rename(columns=_unguarded)
    formats = {"missing": "{:.1%}".format, "p": p_value, "smd": "{:.2f}".format, "external smd": "{:.2f}".format}
    for key in formats.keys() & set(rows):
        rows[key] = pd.to_numeric(rows[key]).map(formats[key], na_action="ignore")
    is_further = rows["characteristic"].isin(further_summaries(cases))
    rows = tables.titled(rows.assign(level=rows["level"].mask(rows.index == 0, "")))
    last = ["external", "missing", "smd", "external smd", "p", "test"]
    rows = rows[[*(key for key in rows if key not in last), *(key for key in last if key in rows)]]
    titles = {"smd": "SMD", "external smd": "external SMD"}
    titles |= {f"not {cases.focus}": cases.leaf_names[1 - cases.focus_label]} if len(cases.tree.leaves) == 2 else {}
    rows = rows.replace({"test": {"none: .*": ""}}, regex=True).rename(columns=titles)
    external = " The other columns leave the external patients out, and the external SMD is from 'overall'."
    caption = (
        f"The patients, by the first case of each. Skewed numbers have a median and a rank test. {SMD} It and the p "
        f"value, which is not corrected, compare the first two groups.{external * ('external' in rows)}"
    )
    further = Table(
        "table1_further", "As Table 1, for the timed tests' other summaries.", rows[is_further], folded=True
    )
    return [Table("table1", caption, rows[~is_further]), further]


def patients(run: Run) -> list[Block]:
    notes = {f"cases whose film was put right: {change}": count for change, count in run.flow.put_right.items()}
    return [
        *flow_blocks(lanes_of(run.flow, run.cases, run.folds), run.cases.simulated),
        *_characteristics(run),
        Table(
            "folds",
            "Cases in each fold.",
            tables.listing(run.sizes.folds, "fold", ["train", "validation", "test"]),
            folded=True,
        ),
        Table(
            "reading",
            "What reading the export changed, joined or left out, within the cases.",
            pd.DataFrame((notes | run.flow.tables).items(), columns=["what", "count"]),
            folded=True,
        ),
    ]


def sample_size(run: Run) -> list[Block]:
    points = run.sample_size.learning_curve
    if len(points) < 2:
        return [Text(run.sample_size.in_words())]
    figure, axes = single(f"Learning curve of {run.best}", run.cases.simulated, 2.6)
    sizes, (value, low, high) = (
        [each.patients for each in points],
        zip(*(dict(each.auroc).values() for each in points), strict=True),
    )
    axes.plot(sizes, value, "o-", label="AUROC")
    axes.fill_between(sizes, low, high, alpha=0.2, linewidth=0, label="95% interval")
    axes.set(xlabel="patients in a training fold", ylabel="AUROC", xlim=(0, None))
    axes.legend(loc="lower right")
    rows = [
        {"patients in a training fold": each.patients, "AUROC": span(each.auroc), "log loss": each.log_loss}
        for each in points
    ]
    caption = (
        f"{run.best} refitted on fewer patients, and scored on the same test cases. While the curve rises, "
        "more patients would help."
    )
    return [
        Text(run.sample_size.in_words()),
        Picture("learning_curve", caption, [figure]),
        Table("learning_curve", "The points of the learning curve.", pd.DataFrame(rows), folded=True),
    ]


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


def synthesis(run: Run) -> list[Block]:
    copies = ["copies", "median_distance_synthetic", "median_distance_unseen_patients"]
    rows = {name: dict(each) | {"rows": sum(each.added.values())} for name, each in run.synthetic_rows.items()}
    made = {
        name: dict(each) | {"SSIM between real patients": each.between_real_patients.ssim}
        for name, each in run.synthetic_films.items()
    }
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
            "The CTGAN's rows, by SDMetrics; 1 is best.",
            tables.listing(rows, "fold", ["rows", "quality", "column_shapes", "column_pair_trends", *copies]),
            folded=True,
        ),
        Table(
            "cgan",
            "The CGAN's films, against the real film of the same unseen patient.",
            tables.listing(made, "fold", ["films", "ssim", "SSIM between real patients", "psnr", *copies]),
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
