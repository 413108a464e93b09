"""A cohort's tables as one, with a row for each case."""

from cxrfusion.cohort.films.folders import folder_table
from cxrfusion.cohort.tables.draws import one_row_for_each_case
from cxrfusion.cohort.tables.joins import joined
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.tables.table import Table


def main_table(shelf: Shelf, target: str) -> Table:
    description = shelf.description
    if not description.table:
        return shelf.as_described(folder_table(shelf.folder / str(description.images), description.targets[target]))
    # The patient's id may itself come from a joined table.
    keys = {key: "join" for each in description.join for key in each.key if key != description.patient}
    return shelf.table(description, {description.patient: "patient"} | keys)


def completed(table: Table, shelf: Shelf) -> Table:
    """The main table with those that are joined to it, and with the rows of one case merged."""
    for join in shelf.description.join:
        table = joined(table, shelf.table(join, {join.key[0]: "join"}), join.key)
    return one_row_for_each_case(table, shelf.description)
