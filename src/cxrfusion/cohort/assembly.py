"""From a table's rows and a folder of films to cases, for training and for prediction alike."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.eligibility import UNMET, ends_early
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.masks import find_masks
from cxrfusion.cohort.films.matching import NO_TIME
from cxrfusion.cohort.films.pairing import attach_films
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.columns import FeatureColumns, Reading, reserved
from cxrfusion.cohort.tables.criteria import unmet
from cxrfusion.cohort.tables.declared import Trained
from cxrfusion.cohort.tables.rows import read_rows
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import fold
from cxrfusion.cohort.timed.known import Test
from cxrfusion.cohort.timed.summaries import Summaries, Summariser
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import write_arrays


class Assembly:
    """`ledger` has the rows that are still in play, and why the others left. Without `target`, none has a label."""

    def __init__(self, table: Table, shelf: Shelf, target_name: str, target: Target | None) -> None:
        self.table, self.description, self.target = table, shelf.description, target
        self._shelf, self._target_name = shelf, target_name
        self.features = FeatureColumns(self.description, target_name, table)
        self.rows = read_rows(table, self.description, target)  # every row of the table
        self.ledger = Ledger(self.rows.copy())
        self.ledger.drop(table.cells.duplicated(), "repeated row")
        self.archive: Archive | None = None
        self.summaries = Summaries.none(self.rows.index)
        self._masks: dict[str, list[Path]] = {}
        self._judge()

    def _set(self, name: str, values: pd.Series) -> None:
        self.rows[name], self.ledger.rows[name] = values, values[self.ledger.rows.index]

    def _judge(self, summaries: pd.DataFrame | None = None) -> None:
        """Mark the rows that fail each criterion. One that is on no column of the table waits for the summaries."""
        for number, (name, entries) in enumerate(self.target.where.items() if self.target else ()):
            table, is_own = self.table, self.table.has(name) or not self.description.measurements
            if is_own == (summaries is None):
                table = table if summaries is None else table.with_column(summaries, name, "where")
                self._set(f"{UNMET}{number:03}", unmet(table, name, entries, self.description))

    def measure(self, scratch: Path, trained: Mapping[str, Test] | None = None, same_units: Iterable[str] = ()) -> None:
        """Summarise the measurements for every row. It comes after `pair`, since a row may take its film's time."""
        if not self.description.measurements:
            return
        rows = self.rows.assign(time=self.rows["time"].fillna(self.ledger.rows["time"]))[~self.table.cells.duplicated()]
        refused = reserved(self.description, self._target_name, replace(self.table, drawn=frozenset()))
        self.summaries = Summariser(self._shelf, self.table, rows, refused, trained, same_units).summaries(scratch)
        values = self.summaries.frame()
        if both := self.table.own_names(self.features.names) & set(map(fold, values)):
            raise InputError(f"'{min(both)}' is a feature and a summary too. Give the measurements a 'prefix'.")
        is_dated = any(each.time for each in self.description.measurements)
        self._set("is_untimed", self.rows.index.to_series().isin(rows.index[rows["time"].isna()]) & is_dated)
        self.ledger.drop(self.ledger.rows["is_untimed"], NO_TIME)
        if self.target:
            end = self.summaries.end.reindex(self.rows.index)
            self._set(
                "is_cut_short",
                ends_early(self.rows.assign(time=rows["time"]), end, self.target, self.table, self.description),
            )
            self._judge(values)

    def timed(self, lines: pd.Index) -> pd.Index:
        """These lines, but for those without the time that their measurements need."""
        return lines[~self.rows.loc[lines, "is_untimed"].to_numpy()] if "is_untimed" in self.rows else lines

    def pair(
        self, folder: Path, scratch: Path, max_side: int, cache: Path | None, others: Iterable[FeatureColumns] = ()
    ) -> None:
        """Give each row its film, or drop it. The headers' tags are kept for the features and for `others`."""
        keywords = tuple(keyword for columns in (self.features, *others) for keyword in columns.keywords)
        self.archive = Archive(folder, keywords, scratch, max_side, cache, self.description.trusted_films)
        attach_films(self.ledger, self.archive, self.description, self.description.window(self._target_name))

    def put_right(self) -> dict[int, list[str]]:
        """By line, what the look at the pixels changed in the films of the rows that are in play."""
        decoded = self.archive.decoded if self.archive else {}
        return {line: decoded[film].pose.changes for line, film in self.ledger.rows["film"].items() if decoded}

    def add_masks(self, folder: Path | None) -> list[str]:
        """Returns the films that have none."""
        films = self.ledger.rows["film"].tolist()
        self._masks = find_masks(folder, films) if folder else {}
        return [film for film in films if film not in self._masks]

    def read(
        self, lines: pd.Index, columns: FeatureColumns | None = None, trained: Mapping[str, Trained] | None = None
    ) -> Reading:
        """These lines' features, or other columns. A line that is not in play with a film has no DICOM tags."""
        films, headers = self.ledger.rows["film"].items(), self.archive.headers if self.archive else {}
        tags = {line: headers[film].tags for line, film in films if headers}
        found = (columns or self.features).read(lines, [tags.get(line, {}) for line in lines], trained)
        if columns or not self.description.measurements:
            return found
        timed = self.summaries
        units = {name: each.unit for each in timed.tests.values() for name in each.sized if each.unit}
        values = found.values.join(timed.frame())
        return replace(
            found,
            values=values,
            counts=found.counts | timed.cells,
            units=found.units | units,
            faults=found.faults + timed.faults,
        )

    def save_films(self, films: Path, masks: Path) -> None:
        """The working copies of the rows that are in play, in their order."""
        if self.archive:
            self.archive.save(self.ledger.rows["film"].tolist(), self._masks, films, masks)
        else:
            write_arrays(films, ())
            write_arrays(masks, ())
