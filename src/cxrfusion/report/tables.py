"""The report's tables, from the files under metrics/."""

from collections.abc import Iterable, Mapping

import pandas as pd

from cxrfusion.cohort.flow import Flow
from cxrfusion.evaluation.metrics import HEADLINE
from cxrfusion.evaluation.results import ByLevel, Check, Comparison, Span, Subgroup
from cxrfusion.pipeline.records import Record
from cxrfusion.report.verdict import spanned

Entries = Mapping[str, Record | Mapping[str, object]]

_HEADINGS = {
    "auroc": "AUROC",
    "auroc_alone": "AUROC alone",
    "auroc_lost_without": "AUROC lost without",
    "mcc": "MCC",
    "macro_f1": "macro F1",
    "f1": "F1",
    "brier": "Brier",
    "ssim": "SSIM",
    "psnr": "PSNR (dB)",
}


def heading(key: str) -> str:
    return _HEADINGS.get(key, key.replace("_", " "))


def listing(entries: Entries, name: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry. A field that it lacks is blank, and a score that is NaN is shown as undefined."""
    fields = {title: dict(entry) for title, entry in entries.items()}
    keys = [key for key in keys if any(each.get(key) is not None for each in fields.values())]
    rows = [
        [title, *("undefined" if cell is not None and pd.isna(cell) else cell for cell in map(each.get, keys))]
        for title, each in fields.items()
    ]
    return pd.DataFrame(rows, columns=[name, *map(heading, keys)], dtype=object)


def nested(entries: Mapping[str, Entries], outer: str, inner: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry of each entry."""
    parts = {title: listing(each, inner, list(keys)) for title, each in entries.items() if each}
    return pd.concat(parts, names=[outer]).reset_index(0) if parts else pd.DataFrame()


def contributions(found: Mapping[str, Entries]) -> pd.DataFrame:
    keys = ["share", "auroc_alone", "log_loss_alone", "auroc_lost_without", "log_loss_rise_without"]
    return nested(found, "kind", "part", keys)


def with_intervals(intervals: dict[str, dict[str, Span]]) -> pd.DataFrame:
    order = ["auroc", *(name for name in HEADLINE if name != "auroc")]
    return listing(
        {name: {key: spanned(**dict(score)) for key, score in each.items()} for name, each in intervals.items()},
        "approach",
        order,
    )


def share(value: float) -> str:
    return "undefined" if pd.isna(value) else f"{value:.0%}"


def tests(rows: list[Comparison]) -> pd.DataFrame:
    def p(value: float) -> str:
        return "undefined" if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"

    return pd.DataFrame(
        {
            "first": row.first,
            "second": row.second,
            "first less second": spanned(row.difference, row.low, row.high, "+"),
            "p": p(row.p),
            "p, corrected": p(row.p_corrected),
            "verdict": row.verdict,
        }
        for row in rows
    )


def audit(checks: dict[str, Check]) -> pd.DataFrame:
    def cells(check: Check) -> dict[str, object]:
        if check.undefined:
            return {"result": f"not made: {check.undefined}"}
        column = f" (strongest: {check.column})" if check.column else ""
        return dict(check) | {"result": ("FLAGGED" if check.flagged else "not flagged") + column}

    shown = {heading(name): cells(check) for name, check in checks.items()}
    keys = ["result", "auroc", "leaf", "class_auroc", "lower_bound", "flagged_above"]
    return listing(shown, "check", keys).rename(
        columns={"AUROC": "mean AUROC", "leaf": "best-predicted class", "class auroc": "its AUROC"}
    )


def flow(cohort: Flow) -> pd.DataFrame:
    def left_out(kind: str) -> list[tuple[str, int]]:
        return [
            (f"{kind}s left out:{why.partition(':')[2]}", count)
            for why, count in cohort.excluded.items()
            if why.startswith(kind)
        ]

    steps = [
        ("rows in the table", cohort.rows),
        *left_out("row"),
        ("cases", cohort.cases),
        ("patients", cohort.patients),
    ]
    steps += [("groups, once patients who share a film are joined", cohort.groups)]
    steps += [(f"cases of {leaf}", count) for leaf, count in cohort.classes.items()]
    steps += [(f"cases that are {name}", count) for name, count in cohort.unlabelled.items()]
    steps += [(f"cases whose film was put right: {change}", count) for change, count in cohort.put_right.items()]
    steps += [("files among the films", cohort.files), *left_out("file")] if cohort.files else []
    return pd.DataFrame([*steps, *cohort.tables.items()], columns=["step", "count"])


def subgroups(by_approach: dict[str, ByLevel]) -> pd.DataFrame:
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for approach, factors in by_approach.items():
        for factor, levels in factors.items():
            for level, found in levels.items():
                about = {
                    "group": f"{factor}: {level}",
                    "patients": found.patients,
                    "classes": str(found.classes_present),
                }
                text = "one class" if found.classes_present == 1 else "too few"
                if isinstance(found, Subgroup) and pd.notna(found.auroc):
                    text = f"{found.auroc:.2f} ({found.low:.2f} to {found.high:.2f})"
                rows.setdefault((factor, level), about)[approach] = text
    return pd.DataFrame(rows.values())
