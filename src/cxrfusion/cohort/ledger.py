"""The account of every row and file that does not become a case."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from cxrfusion.cohort.films.faults import BLANK, TOO_LARGE, UNREADABLE
from cxrfusion.cohort.text import NO_VALUE, fold

# Text from the table enters a file in git only if this many patients share it.
MIN_SHARED = 5
UNLISTED = "label not in the tree"
_MOST_NAMED = 20


class Ledger:
    """Holds the rows still in play; a row leaves only with a reason."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows  # indexed by the line in the table; has `patient` and `film`
        self._entries: list[tuple[str, int | None, str, str, str, str]] = []

    def drop(self, where: pd.Series, reason: str | pd.Series, detail: str | pd.Series = "") -> None:
        if not where.any():
            return
        leaving = self.rows.assign(reason=reason, detail=detail).loc[where]
        for line, patient, film, why, more in leaving[["patient", "film", "reason", "detail"]].itertuples():
            self._entries.append(("row", line, patient, film, why, more))
        self.rows = self.rows.drop(leaving.index)

    def drop_file(self, name: str, patient: str, reason: str, detail: str = "") -> None:
        self._entries.append(("file", None, patient, name, reason, detail))

    @property
    def exclusions(self) -> pd.DataFrame:
        columns = ["kind", "line", "patient", "film", "reason", "detail"]
        return pd.DataFrame(self._entries, columns=columns).astype({"line": "Int64"})

    def counts(self, min_shared: int = MIN_SHARED) -> dict[str, int]:
        """How many left for each reason, with unlisted labels told apart by spelling. In the order of the steps."""
        spelt = {(detail, patient) for _, _, patient, _, reason, detail in self._entries if reason == UNLISTED}
        patients = Counter(detail for detail, _ in spelt)
        reasons = Counter(
            f"{kind}: {reason}" + (f" ({detail})" if reason == UNLISTED and patients[detail] >= min_shared else "")
            for kind, _, _, _, reason, detail in self._entries
        )
        return dict(reasons)

    def patients_left_out(self) -> dict[str, int]:
        last = {fold(patient): reason for kind, _, patient, _, reason, _ in self._entries if kind == "row"}
        kept = NO_VALUE.union(self.rows["patient"].map(fold))
        return Counter(reason for patient, reason in last.items() if patient not in kept)

    def files_left_out(self, files: Iterable[str]) -> dict[str, int]:
        rows, own = (
            {film: reason for kind, _, _, film, reason, _ in self._entries if kind == wanted}
            for wanted in ("row", "file")
        )
        used = set(self.rows["film"])
        return Counter(own.get(name) or rows.get(name, "not used") for name in files if name not in used)

    def account(self) -> list[str]:
        """Lines for the terminal only, since they name files and rare spellings."""
        counts, exclusions = Counter(self.counts(min_shared=1)).most_common(), self.exclusions
        damaged = exclusions[exclusions["reason"].isin([UNREADABLE, BLANK, TOO_LARGE])]
        lines = [f"  {count:>6}  {reason}" for reason, count in counts[:_MOST_NAMED]]
        lines += [f"  {each.reason}: {each.film}" for each in damaged.head(_MOST_NAMED).itertuples()]
        return ["Left out:", *lines] if lines else []
