"""Figures of the imputers."""

import json
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cxrfusion.prepare.coding import Column
from cxrfusion.prepare.tables import TableModel
from cxrfusion.report.style import bars, panels, short

_DEEPEST = 3
_MOST_BARS = 25


def _draw_node(axes: Axes, node: dict[str, Any], columns: list[Column], x: float, depth: int) -> None:
    text, colour = (f"{node['leaf']:+.3g}" if "leaf" in node else "…"), "#FCE9C5"
    if "leaf" not in node and depth < _DEEPEST:
        column, condition, colour = columns[int(node["split"][1:])], node["split_condition"], "#D9ECF8"
        test = f"< {condition:.4g}" if not isinstance(condition, list) else ""
        if column.levels:
            chosen = condition if isinstance(condition, list) else [0]
            test = "is " + short(", ".join(column.levels[code] or "blank" for code in chosen), 24)
        text = f"{short(column.name, 24)}\n{test}"
        for child in node["children"]:
            answer = "yes" if child["nodeid"] == node["yes"] else "no"
            below = x + (-1 if answer == "yes" else 1) / 2 ** (depth + 2)
            axes.plot([x, below], [-depth, -depth - 1], color="grey", linestyle="-", linewidth=1)
            answer += " or missing" if child["nodeid"] == node["missing"] else ""
            axes.text((x + below) / 2, -depth - 0.55, answer, ha="center", fontsize=7, backgroundcolor="white")
            _draw_node(axes, child, columns, below, depth + 1)
    axes.text(x, -depth, text, ha="center", va="center", bbox={"boxstyle": "round", "facecolor": colour})


def imputation_figures(fold: Path, importance: dict[str, float], title: str) -> dict[str, Figure]:
    """`fold` is one fold's folder from the impute stage."""
    if not importance:
        return {}
    top = dict(list(importance.items())[:_MOST_BARS])
    figures = {"importance": bars(f"Columns that help most to impute others: {title}", top, "mean share of gain")}
    imputer = TableModel.load(fold).imputer
    coding = imputer.coding
    trees = {index: json.loads(model.get_dump(dump_format="json")[0]) for index, model in imputer.models.items()}
    if trees:
        index = max(trees, key=lambda each: ("leaf" not in trees[each], coding.numeric[each], -each))
        heading = (
            f"First tree of the model that imputes {short(coding.names[index])} (a leaf adds to the estimate): {title}"
        )
        figures["tree"], (axes,) = panels(heading, size=(11, 4.5))
        _draw_node(axes, trees[index], [coding.columns[each] for each in imputer.predictors(index)], 0.5, 0)
        axes.set(xlim=(0, 1), ylim=(-_DEEPEST - 0.3, 0.3))
        axes.set_axis_off()
    return figures
