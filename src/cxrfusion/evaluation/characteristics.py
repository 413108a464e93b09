"""The main paper's Table 4 and Table 5: the patients' characteristics, and how the columns go together."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from scipy import stats

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.profile import RARE, Profile, decimals, described
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.arrays import Bools, Ints

BLANK = "(blank)"
MOST_ASSOCIATED = 30  # columns of each kind, the most complete first


def sides_of(cases: Cases, rows: Ints) -> dict[str, Bools]:
    """Of these cases, who is in the focus class, who in another, and who has no label."""
    focus, unknown = cases.labels[rows] == cases.focus_label, cases.labels[rows] == UNKNOWN
    rest = cases.leaf_names[0] if cases.findings else f"not {cases.focus}"
    sides = {cases.focus_name: focus, rest: ~focus & ~unknown}
    return sides | ({cases.unknown_name: unknown} if unknown.any() else {})


def further_summaries(cases: Cases) -> list[str]:
    """All but one of each timed test's. The counts would otherwise fill a figure, being the most complete columns."""
    return [name for test in cases.tests.values() for name in test.columns.values() if name not in test.sized[:1]]


def _numbers(profile: Profile, like: Profile) -> str:
    """Summarised and rounded as `like` is, so that a row's cells can be compared."""
    if not (profile.quartiles and like.quartiles):
        return f"fewer than {MIN_SHARED} values"
    if not like.is_skewed:
        places = decimals(like.spread)
        return f"{profile.mean:z,.{places}f} ± {profile.spread:,.{places}f}"
    places = decimals(like.quartiles[2] - like.quartiles[0] or like.spread)
    low, median, high = (re.sub(r"\.0+$|(\.\d*?[1-9])0+$", r"\1", f"{each:z,.{places}f}") for each in profile.quartiles)
    return f"{median} [{low} to {high}]"


def profile_rows(name: str, profiles: Mapping[str, Profile], like: Profile) -> list[dict[str, Any]]:
    """A row for a number, or for each level of a category, with a cell for each of the profiles."""
    if like.levels is None:
        summary = "median [IQR]" if like.is_skewed else "mean ± SD"
        return [
            {"characteristic": name, "summary": summary} | {key: _numbers(each, like) for key, each in profiles.items()}
        ]
    counts = {key: each.levels or {} for key, each in profiles.items()}
    levels = sorted(
        {level for each in counts.values() for level in each},
        key=lambda text: (len(text) if text.isdigit() else 99, text),
    )
    return [
        {"characteristic": name, "level": level or BLANK, "summary": "n (%)"}
        | {
            key: f"{own.get(level, 0)} ({own.get(level, 0) / max(sum(own.values()), 1):.1%})"
            for key, own in counts.items()
        }
        for level in levels or [""]
    ]


def _test(column: pd.Series, focus: Bools, is_skewed: bool) -> tuple[str, float]:
    seen = column.notna().to_numpy()
    numbers = pd.to_numeric(column, errors="coerce")
    sides = [numbers[seen & side] for side in (focus, ~focus)]
    if min(map(len, sides)) < 2 or column.nunique() < 2:
        return "none: too few values, or all the same", np.nan
    if is_skewed:
        return "Mann-Whitney", stats.mannwhitneyu(*sides).pvalue
    if column.dtype != object:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one side may be constant
            return "Student's t", stats.ttest_ind(*sides).pvalue
    # Ranks mean something only for a score, such as MEWS, and not for names, such as nationalities.
    if (column != RARE)[seen].sum() == numbers.count() and numbers.nunique() > 2:
        return "Kruskal-Wallis", stats.kruskal(*(each.dropna() for each in sides)).pvalue
    return "chi-squared", stats.chi2_contingency(pd.crosstab(column[seen], focus[seen])).pvalue


def characteristics(
    table: pd.DataFrame, sides: dict[str, Bools], title: str, external: pd.DataFrame | None = None
) -> pd.DataFrame:
    """One row of the table for each patient, since the tests assume independence. The first two sides are compared."""
    (focus, first), (rest, second), *_ = sides.items()
    sides = sides | {"overall": np.ones(len(first), bool)}
    counts = {key: str(side.sum()) for key, side in sides.items()} | (
        {} if external is None else {"external": str(len(external))}
    )
    rows: list[dict[str, Any]] = [{"characteristic": "patients", "level": title, **counts}]
    for name, column in described(table).items():
        profiles = {key: Profile.of(column[side]) for key, side in sides.items()}
        overall = profiles["overall"]
        test, p = _test(column[first | second], first[first | second], overall.is_skewed)
        about = {"missing": round(overall.missing, 3), "test": test, "p": float(f"{p:.3g}")}
        about["smd"] = round(profiles[focus].difference(profiles[rest]), 3)
        if external is not None:
            profiles["external"] = overall.among(external[name])
            about["external smd"] = round(overall.difference(profiles["external"]), 3)
        head, *others = profile_rows(str(name), profiles, overall)
        rows += [head | about, *others]
    last = ["summary", "smd", *([] if external is None else ["external", "external smd"])]
    return pd.DataFrame(rows, columns=["characteristic", "level", *sides, "missing", "test", "p", *last])


def fullest(table: pd.DataFrame, numeric: bool) -> pd.DataFrame:
    """The most complete columns of one kind that vary, in the table's own order."""
    own = table.loc[:, (table.dtypes.map(is_float_dtype).astype(bool) == numeric) & (table.nunique() > 1)]
    return own.loc[:, own.count().rank(method="first", ascending=False) <= MOST_ASSOCIATED]


def pearson(table: pd.DataFrame) -> pd.DataFrame:
    return fullest(table, numeric=True).corr(min_periods=10)


def cramers_v(table: pd.DataFrame) -> pd.DataFrame:
    def association(first: np.ndarray, second: np.ndarray) -> float:
        counts = stats.contingency.crosstab(first, second).count
        return stats.contingency.association(counts) if min(counts.shape) > 1 else np.nan

    codes = {name: pd.factorize(cells)[0] for name, cells in fullest(table, numeric=False).items()}
    return pd.DataFrame(codes).where(lambda frame: frame >= 0).corr(association, min_periods=10)
