"""Patients who have values in the table but no usable film.

They are no cases, since most approaches could not score them and every comparison is paired. An approach that
tolerates gaps learns from them in every fold.
"""

from collections.abc import Sequence

import pandas as pd

from cxrfusion.cohort.eligibility import keep_eligible
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.labels import labels_of
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.arrays import Bools

_TELLTALE = 4  # numbers; two rows that agree in this many, and in all else, are one patient under two ids


def filmless_rows(rows: pd.DataFrame, paired: pd.DataFrame, target: Target, leaves: Sequence[str]) -> pd.DataFrame:
    """The eligible rows of the patients who have no row in `paired`, which holds those that got a film."""
    ledger = Ledger(rows[~rows["patient"].map(fold).isin(paired["patient"].map(fold))].copy())
    if len(ledger.rows):
        keep_eligible(ledger, target, None, 1)
    kept = ledger.rows[ledger.rows["leaf"].isin(leaves)]
    return kept.reindex(columns=["group", "site", "time"]).join(labels_of(kept, leaves))


def worth_keeping(filmless: pd.DataFrame, cases: pd.DataFrame) -> Bools:
    """For each row of feature values, whether it has any, and is not a case's own row under another id."""
    if filmless.empty:
        return filmless.notna().any(axis=1).to_numpy()
    own, others = (pd.util.hash_pandas_object(each, index=False) for each in (filmless, cases))
    repeated = own.isin(others) & (filmless.select_dtypes("number").count(axis=1) >= _TELLTALE)
    return (filmless.notna().any(axis=1) & ~repeated).to_numpy()
