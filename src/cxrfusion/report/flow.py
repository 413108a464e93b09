"""From an export to what was analysed, in lanes that each add up: rows, patients and films."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.flow import Flow
from cxrfusion.prepare.folds import Fold, known_in
from cxrfusion.report.style import NARROW, single

_LINE = 0.155  # inches


@dataclass(frozen=True)
class Step:
    """Its count, less those that are `left_out`, is the next step's."""

    name: str
    count: int
    left_out: Mapping[str, int] = field(default_factory=dict)
    kinds: Mapping[str, int] = field(default_factory=dict)  # some of those that it counts


Lanes = dict[str, list[Step]]


def row_reasons(excluded: Mapping[str, int]) -> dict[str, int]:
    return {why.removeprefix("row: "): count for why, count in excluded.items() if why.startswith("row: ")}


def lanes_of(flow: Flow, cases: Cases, folds: list[Fold]) -> Lanes:
    inside, external = np.union1d(known_in(folds), np.concatenate([fold.test for fold in folds])), folds[0].external

    def designed(unit: str, whole: int, used: int, apart: int, kinds: Mapping[str, int]) -> list[Step]:
        others = {"at the external sites, and scored apart": apart, "in no part of the design": whole - used - apart}
        return [Step(unit, whole, others, kinds), *[Step(f"{unit} in the folds", used)] * (used < whole)]

    ids, classes = flow.patients + sum(flow.patients_left_out.values()), flow.classes | flow.unlabelled
    merged = {"share a film or a DICOM id with another, and count as that patient": flow.patients - flow.groups}
    lanes = {
        "Rows": [
            Step("rows in the table", flow.rows, row_reasons(flow.excluded)),
            *designed("cases", flow.cases, len(inside), len(external), classes),
        ],
        "Patients": [
            Step("patient ids in the table", ids, flow.patients_left_out | merged),
            *designed("patients", flow.groups, cases.patients(inside), cases.patients(external), {}),
        ],
    }
    films = cases.frame["film"].nunique()
    shared = {"cases use them, since some share one": flow.cases} if films < flow.cases else {}
    files = [Step("files in the folder", flow.files, flow.files_left_out), Step("films", films, kinds=shared)]
    return lanes | ({"Films": files} if flow.files else {})


def flow_table(lanes: Lanes) -> pd.DataFrame:
    rows = []
    for lane, steps in lanes.items():
        for step in steps:
            rows += [
                (lane, step.name, step.count),
                *((lane, f"of which: {name}", count) for name, count in step.kinds.items()),
            ]
            rows += [(lane, f"less: {why}", count) for why, count in step.left_out.items() if count]
    return pd.DataFrame(rows, columns=["lane", "step", "count"])


def _listed(heading: str, counts: Mapping[str, int]) -> str:
    entries = (
        textwrap.fill(f"{count:,}  {name}", 42, initial_indent="  ", subsequent_indent="      ")
        for name, count in counts.items()
        if count
    )
    return "\n".join([heading, *entries])


def flow_figure(lane: str, steps: list[Step], simulated: bool) -> Figure:
    boxes: list[tuple[bool, str]] = []  # whether it is a step, and its text
    for step in steps:
        boxes.append((True, _listed(f"{step.count:,} {step.name}", step.kinds)))
        if step is not steps[-1]:
            total = sum(step.left_out.values())
            boxes.append((False, _listed(f"less {total:,}:" if total else "none left out", step.left_out)))
    tops = np.cumsum([0.1, *(_LINE * (text.count("\n") + 1) + 0.3 for _, text in boxes)])
    figure, axes = single(lane, simulated, tops[-1])
    for number, ((is_step, text), top) in enumerate(zip(boxes, tops, strict=False)):
        frame = {"boxstyle": "round,pad=0.45", "facecolor": "#EAF4FA" if is_step else "w", "edgecolor": "grey"}
        axes.text(0.1 if is_step else 0.65, top, text, va="top", size=8.5, bbox=frame).set_in_layout(False)
        if not is_step:
            line = {"arrowstyle": "->", "color": "grey"}
            axes.annotate("", (0.3, tops[number + 1] - 0.05), (0.3, tops[number - 1] + 0.1), arrowprops=line, zorder=1)
            axes.annotate("", (0.6, top + 0.07), (0.28, top + 0.07), arrowprops=line)
    axes.set(xlim=(0, NARROW), ylim=(tops[-1] - 0.1, 0))
    axes.set_axis_off()
    return figure
