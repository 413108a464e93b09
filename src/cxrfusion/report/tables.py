"""The report's tables, from the files under metrics/."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from cxrfusion.evaluation.metrics import HEADLINE
from cxrfusion.evaluation.results import ByLevel, Check, ClassEvidence, Comparison, Span, Subgroup
from cxrfusion.pipeline.records import Record
from cxrfusion.report.numbers import UNDEFINED, fixed, p_value, span, spanned

Entries = Mapping[str, Record | Mapping[str, object]]

_HEADINGS = {
    "auroc": "AUROC",
    "auroc_alone": "AUROC alone",
    "auroc_lost_without": "AUROC lost without",
    "auprc": "AUPRC",
    "ppv": "PPV",
    "npv": "NPV",
    "precision": "PPV",
    "observed": "observed share",
    "mcc": "MCC",
    "macro_f1": "macro F1",
    "f1": "F1",
    "brier": "Brier",
    "kid": "KID",
    "utility_synthetic_only": "AUROC from synthetic",
    "utility_real_only": "AUROC from real",
    "agreement_synthetic": "agreement, synthetic",
    "agreement_real": "agreement, real",
}
_CELLS = {"true_positives": "TP", "false_positives": "FP", "false_negatives": "FN", "true_negatives": "TN"}


def heading(key: str) -> str:
    return _HEADINGS.get(key, key.replace("_", " "))


def listing(entries: Entries, name: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry. A field that it lacks is blank, and a score that is NaN is shown as undefined."""
    fields = {title: dict(entry) for title, entry in entries.items()}
    keys = [key for key in keys if any(each.get(key) is not None for each in fields.values())]
    rows = [
        [title, *(UNDEFINED if cell is not None and pd.isna(cell) else cell for cell in map(each.get, keys))]
        for title, each in fields.items()
    ]
    return pd.DataFrame(rows, columns=[name, *map(heading, keys)], dtype=object)


def nested(entries: Mapping[str, Entries], outer: str, inner: str, keys: Iterable[str]) -> pd.DataFrame:
    """A row for each entry of each entry."""
    return stacked({title: listing(each, inner, list(keys)) for title, each in entries.items()}, outer)


def contributions(found: Mapping[str, Entries]) -> pd.DataFrame:
    keys = ["share", "auroc_alone", "log_loss_alone", "auroc_lost_without", "log_loss_rise_without"]
    return nested(found, "kind", "part", keys)


def with_intervals(intervals: Mapping[str, Mapping[str, Span]], name: str = "approach") -> pd.DataFrame:
    order = ["auroc", *(key for key in HEADLINE if key != "auroc")]
    return listing(
        {title: {key: span(score) for key, score in each.items()} for title, each in intervals.items()}, name, order
    )


def spans(entries: Mapping[str, Record], name: str, keys: Iterable[str]) -> pd.DataFrame:
    """Like `listing`, for entries with intervals. A ratio needs fewer decimals than an area."""
    texts = {
        title: {
            key: span(value, 3 if key[:2] == "au" else 2) if isinstance(value, Span) else value for key, value in each
        }
        for title, each in entries.items()
    }
    return listing(texts, name, keys)


def classes(found: Mapping[str, ClassEvidence]) -> pd.DataFrame:
    return spans(
        found, "class", ["patients", "observed", "auroc", "auprc", "calibration_slope", "observed_over_expected"]
    )


def operating_points(found: Mapping[str, ClassEvidence]) -> pd.DataFrame:
    return pd.DataFrame(
        {"class": name, "rule": point.rule, "threshold": fixed(point.threshold, 4)}
        | {
            heading(key): span(getattr(point, key))
            for key in ("sensitivity", "specificity", "ppv", "npv", "net_benefit")
        }
        # Halves go up, as in the page's script.
        | {title: math.floor(getattr(point, key) + 0.5) for key, title in _CELLS.items()}
        for name, each in found.items()
        for point in each.operating_points
    )


def titled(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of characteristics, with each one's name, level and kind of summary as one title."""
    names, levels, kinds = rows.reindex(columns=["characteristic", "level", "summary"]).fillna("").T.to_numpy()
    titles = [
        f"{name}{f': {level}' * bool(level)}, {kind or 'n'}"
        for name, level, kind in zip(names, levels, kinds, strict=True)
    ]
    return rows.drop(columns=["level", "summary"], errors="ignore").assign(characteristic=titles)


def stacked(parts: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    parts = {title: each for title, each in parts.items() if len(each)}
    return pd.concat(parts, names=[name]).reset_index(0) if parts else pd.DataFrame()


def tests(rows: list[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "first": row.first,
            "second": row.second,
            "first less second": spanned(row.difference, row.low, row.high),
            "p": p_value(row.p),
            "p, corrected": p_value(row.p_corrected),
            "verdict": row.verdict,
        }
        for row in rows
    )


def audit(checks: dict[str, Check]) -> pd.DataFrame:
    def cells(check: Check) -> dict[str, object]:
        if check.undefined or check.lower_bound is None or check.flagged_above is None:
            return {"result": f"not made: {check.undefined}"}
        is_above = check.lower_bound > check.flagged_above
        why = ", by its values and not by this bound" * (check.flagged and not is_above)
        why += ", as the luckiest of many columns" * (is_above and not check.flagged)
        return {
            "result": ("FLAGGED" if check.flagged else "not flagged") + why,
            "lower bound against limit": f"{check.lower_bound:.3f} {'>' if is_above else '≤'} {check.flagged_above:g}",
            "best-predicted class": check.leaf,
            "its AUROC": check.class_auroc,
            "strongest column": check.column,
        }

    keys = ["result", "lower bound against limit", "best-predicted class", "its AUROC", "strongest column"]
    return listing({heading(name): cells(check) for name, check in checks.items()}, "check", keys)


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
                    text = spanned(found.auroc, found.low, found.high, 2)
                rows.setdefault((factor, level), about)[approach] = text
    return pd.DataFrame(rows.values())
