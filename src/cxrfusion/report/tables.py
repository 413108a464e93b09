"""The report's tables, from the files under metrics/."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from cxrfusion.evaluation.metrics import HEADLINE
from cxrfusion.report.verdict import spanned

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


def listing(entries: dict[str, Any], name: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry. A score that is null is shown as undefined."""
    keys = [key for key in keys if any(key in each for each in entries.values())]
    rows = [
        [title, *("undefined" if each.get(key, "") is None else each.get(key) for key in keys)]
        for title, each in entries.items()
    ]
    return pd.DataFrame(rows, columns=[name, *map(heading, keys)], dtype=object)


def nested(entries: dict[str, dict[str, Any]], outer: str, inner: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry of each entry."""
    parts = {title: listing(each, inner, list(keys)) for title, each in entries.items() if each}
    return pd.concat(parts, names=[outer]).reset_index(0) if parts else pd.DataFrame()


def contributions(found: dict[str, Any]) -> pd.DataFrame:
    keys = ["share", "auroc_alone", "log_loss_alone", "auroc_lost_without", "log_loss_rise_without"]
    return nested(found, "kind", "part", keys)


def with_intervals(intervals: dict[str, Any]) -> pd.DataFrame:
    order = ["auroc", *(name for name in HEADLINE if name != "auroc")]
    return listing(
        {name: {key: spanned(score) for key, score in each.items()} for name, each in intervals.items()},
        "approach",
        order,
    )


def share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.0%}"


def tests(rows: list[dict[str, Any]]) -> pd.DataFrame:
    def p(value: float | None) -> str:
        return "undefined" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"

    return pd.DataFrame(
        {
            "first": row["first"],
            "second": row["second"],
            "first less second": spanned(row, "difference", "+"),
            "p": p(row["p"]),
            "p, corrected": p(row["p_corrected"]),
            "verdict": row["verdict"],
        }
        for row in rows
    )


def audit(checks: dict[str, Any]) -> pd.DataFrame:
    def result(check: dict[str, Any]) -> str:
        column = f" (strongest: {check['column']})" if "column" in check else ""
        return (
            f"not made: {check['undefined']}"
            if "undefined" in check
            else ("FLAGGED" if check["flagged"] else "not flagged") + column
        )

    shown = {
        heading(name): {**check, "auroc": check["auroc"] or "", "result": result(check)}
        for name, check in checks.items()
    }
    keys = ["result", "auroc", "class", "class_auroc", "lower_bound", "flagged_above"]
    return listing(shown, "check", keys).rename(
        columns={"AUROC": "mean AUROC", "class": "best-predicted class", "class auroc": "its AUROC"}
    )


def flow(cohort: dict[str, Any]) -> pd.DataFrame:
    def left_out(kind: str) -> list[tuple[str, int]]:
        return [
            (f"{kind}s left out:{why.partition(':')[2]}", count)
            for why, count in cohort["excluded"].items()
            if why.startswith(kind)
        ]

    steps = [
        ("rows in the table", cohort["rows"]),
        *left_out("row"),
        ("cases", cohort["cases"]),
        ("patients", cohort["patients"]),
    ]
    steps += [("groups, once patients who share a film are joined", cohort["groups"])]
    steps += [(f"cases of {leaf}", count) for leaf, count in cohort["classes"].items()]
    steps += [("files among the films", cohort["files"]), *left_out("file")] if cohort["files"] else []
    return pd.DataFrame(steps, columns=["step", "count"])


def subgroups(by_approach: dict[str, Any]) -> pd.DataFrame:
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for approach, factors in by_approach.items():
        for factor, levels in factors.items():
            for level, found in levels.items():
                about = {
                    "group": f"{factor}: {level}",
                    "patients": found["patients"],
                    "classes": str(found.get("classes_present", "")),
                }
                missing = "one class" if found.get("classes_present") == 1 else "too few"
                text = (
                    missing
                    if found.get("auroc") is None
                    else f"{found['auroc']:.2f} ({found['low']:.2f} to {found['high']:.2f})"
                )
                rows.setdefault((factor, level), about)[approach] = text
    return pd.DataFrame(rows.values())
