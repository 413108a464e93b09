"""Sections on the patients: who they are, and whether they are enough."""

import re

import pandas as pd

from cxrfusion.evaluation.characteristics import further_summaries
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Picture, Table, Text
from cxrfusion.report.flow import Lanes, flow_figure, flow_table, lanes_of
from cxrfusion.report.numbers import p_value, span
from cxrfusion.report.run import Run
from cxrfusion.report.style import single
from cxrfusion.report.wording import SMD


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
    caption += " It is of the first repeat." * (run.parameters.split.repeats > 1)
    caption += " No point has synthetic cases." * run.named(run.best).synthetic
    return [
        Text(run.sample_size.in_words()),
        Picture("learning_curve", caption, [figure]),
        Table("learning_curve", "The points of the learning curve.", pd.DataFrame(rows), folded=True),
    ]
