"""From a table's rows and a folder of films to cases, for training and for prediction alike."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.description import Description, Target
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.masks import find_masks
from cxrfusion.cohort.films.pairing import attach_films
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.columns import FeatureColumns, Reading
from cxrfusion.cohort.tables.declared import Trained
from cxrfusion.cohort.tables.rows import read_rows
from cxrfusion.cohort.tables.table import Table
from cxrfusion.pipeline.storage import write_arrays


class Assembly:
    """`ledger` has the rows that are still in play, and why the others left. Without `target`, none has a label."""

    def __init__(self, table: Table, description: Description, target_name: str, target: Target | None) -> None:
        table = table.with_values(description.values)
        self.table, self.description, self.target = table, description, target
        self._window = description.window(target_name)
        self.features = FeatureColumns(description, target_name, table)
        self.rows = read_rows(table, description, target)  # every row of the table
        self.ledger = Ledger(self.rows.copy())
        self.ledger.drop(table.cells.duplicated(), "repeated row")
        self.archive: Archive | None = None
        self._masks: dict[str, list[Path]] = {}

    def pair(
        self, folder: Path, scratch: Path, max_side: int, cache: Path | None, others: Iterable[FeatureColumns] = ()
    ) -> None:
        """Give each row its film, or drop it. The headers' tags are kept for the features and for `others`."""
        keywords = tuple(keyword for columns in (self.features, *others) for keyword in columns.keywords)
        self.archive = Archive(folder, keywords, scratch, max_side, cache, self.description.trusted_films)
        attach_films(self.ledger, self.archive, self.description, self._window)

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
        return (columns or self.features).read(lines, [tags.get(line, {}) for line in lines], trained)

    def save_films(self, films: Path, masks: Path) -> None:
        """The working copies of the rows that are in play, in their order."""
        if self.archive:
            self.archive.save(self.ledger.rows["film"].tolist(), self._masks, films, masks)
        else:
            write_arrays(films, ())
            write_arrays(masks, ())
