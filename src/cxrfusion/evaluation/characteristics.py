"""The main paper's Table 4 and Table 5: the patients' characteristics, and how the columns go together."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from scipy import stats

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.tables.ticks import with_blank_levels
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.arrays import Bools

RARE, BLANK = "(rarer values)", "(blank)"
MOST_ASSOCIATED = 30  # columns of each kind, the most complete first


def first_cases(cases: Cases, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Bools]]:
    """One row for each patient, since the tests assume independence, and who is in the focus class, who in another,
    and who has no label."""
    first = ~cases.frame.sort_values("time", kind="stable")["group"].duplicated().sort_index().to_numpy()
    focus, unknown = cases.labels[first] == cases.tree.leaves.index(cases.focus), cases.labels[first] == UNKNOWN
    rest = cases.leaf_names[0] if cases.findings else f"not {cases.focus}"
    sides = {cases.focus_name: focus, rest: ~focus & ~unknown}
    return table[first], sides | ({cases.unknown_name: unknown} if unknown.any() else {})


def one_for_each_test(cases: Cases, table: pd.DataFrame) -> pd.DataFrame:
    """For figures, which the counts would otherwise fill, being the most complete columns."""
    others = (name for test in cases.tests.values() for name in test.columns.values() if name not in test.sized[:1])
    return table.drop(columns=list(others))


def pool_rare(column: pd.Series) -> pd.Series:
    """Values that few patients share are merged, so that none of them can be recognised."""
    return column.mask(column.map(column.value_counts()) < MIN_SHARED, RARE)


def _mean_and_spread(values: pd.Series) -> str:
    return (
        f"{values.mean():.4g} ± {values.std():.3g}"
        if values.count() >= MIN_SHARED
        else f"fewer than {MIN_SHARED} values"
    )


def _test(column: pd.Series, focus: Bools) -> tuple[str, float]:
    seen = column.notna().to_numpy()
    numbers = pd.to_numeric(column, errors="coerce")
    sides = [numbers[seen & side] for side in (focus, ~focus)]
    if min(map(len, sides)) < 2 or column.nunique() < 2:
        return "none: too few values, or all the same", np.nan
    if column.dtype != object:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one side may be constant
            return "Student's t", stats.ttest_ind(*sides).pvalue
    # Ranks mean something only for a score, such as MEWS, and not for names, such as nationalities.
    if column.nunique() > 2 and numbers.count() == seen.sum():
        return "Kruskal-Wallis", stats.kruskal(*sides).pvalue
    return "chi-squared", stats.chi2_contingency(pd.crosstab(pool_rare(column)[seen], focus[seen])).pvalue


def characteristics(table: pd.DataFrame, sides: dict[str, Bools], title: str) -> pd.DataFrame:
    """A row for each number and for each level of a category: each side, and all. The first two sides are tested."""
    focus, rest, *_ = sides.values()
    sides = sides | {"overall": np.ones(len(focus), bool)}
    rows: list[dict[str, Any]] = [
        {"characteristic": "patients", "level": title, **{key: str(side.sum()) for key, side in sides.items()}}
    ]
    for heading, column in with_blank_levels(table, BLANK).items():
        test, p = _test(column[focus | rest], focus[focus | rest])
        head = {
            "characteristic": heading,
            "missing": round(column.isna().mean(), 3),
            "test": test,
            "p": float(f"{p:.3g}"),
        }
        if column.dtype != object:
            rows.append(head | {key: _mean_and_spread(column[side]) for key, side in sides.items()})
            continue
        pooled = pool_rare(column)
        counts = {key: pooled[side].value_counts() for key, side in sides.items()}
        for level in sorted(counts["overall"].index, key=lambda text: (len(text) if text.isdigit() else 99, text)) or [
            ""
        ]:
            cells = {
                key: f"{each.get(level, 0)} ({each.get(level, 0) / max(each.sum(), 1):.1%})"
                for key, each in counts.items()
            }
            rows.append(head | {"level": level} | cells)
            head = {"characteristic": heading}
    return pd.DataFrame(rows, columns=["characteristic", "level", *sides, "missing", "test", "p"])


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
