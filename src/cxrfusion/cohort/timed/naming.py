"""The tests in a table of measurements: what each is called, and which are wanted."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cxrfusion.cohort.sources import Measurements
from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.joins import keys_in, one_for_each
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.text import NO_VALUE, fits, fold, fold_label
from cxrfusion.cohort.timed.known import Test
from cxrfusion.pipeline.errors import InputError, suggestion

NAMELESS, UNWANTED = "without a test's name", "of a test that was not chosen"


def _labels(codes: pd.Series, entry: Measurements, shelf: Shelf, trained: Mapping[str, Test]) -> pd.Series:
    """From the dictionary or, without one, from the model; or else NaN."""
    if not (names := entry.names):
        own = {test.code: test.label for name, test in trained.items() if name.startswith(entry.prefix)}
        return codes.map(own).astype(object)
    table = shelf.table(names, {names.key: "names"})
    keys = one_for_each(table, keys_in(table, [names.key], "names"), [table.position(names.label, "names")])
    labels = codes.map(table.column(names.label, "names")[keys.index].set_axis(keys).replace("", None))
    if labels.isna().all():
        raise InputError(
            f"{table.path} names none of the tests: its '{names.key}' has codes such as '{keys.iloc[0]}', and the "
            f"measurements' '{entry.name}' such as '{codes.iloc[-1]}'. Correct 'key' under 'names'."
        )
    return labels


def name_tests(found: pd.DataFrame, entry: Measurements, shelf: Shelf, trained: Mapping[str, Test]) -> pd.DataFrame:
    """For each distinct `cell` that names a test: its `code`, its `label`, and a `name` that no other test has.

    Two codes with one label, such as the glucose of blood and of urine, are two tests. A code keeps the name that it
    had in training, whichever others these patients have.
    """
    rename = {fold(old): new for old, new in shelf.description.rename.items()}

    def renamed(text: str) -> str:
        return rename.get(fold(text), " ".join(text.split()))

    written = per_cell(found["cell"], renamed if entry.name else str)
    codes = per_cell(written, lambda cell: fold_label(cell).removesuffix("."))
    in_order = np.argsort(-found["rows"].to_numpy(), kind="stable")
    commonest = written.iloc[in_order].groupby(codes.to_numpy()[in_order]).first()
    labels = (
        _labels(per_cell(found["cell"], fold_label), entry, shelf, trained)
        .map(renamed, "ignore")
        .fillna(codes.map(commonest))
    )
    is_shared = codes.groupby(labels.map(fold).to_numpy()).transform("nunique") > 1
    known = {(test.code, fold(test.label)): name.removeprefix(entry.prefix).strip() for name, test in trained.items()}
    names = [
        known.get((code, fold(label)), f"{label} ({code})" if shared else label)
        for code, label, shared in zip(codes, labels, is_shared, strict=True)
    ]
    return pd.DataFrame({"cell": found["cell"], "code": codes, "label": labels, "name": names})


def fates(tests: pd.DataFrame, entry: Measurements, is_strict: bool) -> list[str | None]:
    """Why each test is left out, if it is. With `is_strict`, a pattern that fits no test is a mistake."""
    spellings = [list(map(fold, each)) for each in tests[["code", "label", "name"]].itertuples(index=False)]
    for key in ("tests", "without") if is_strict else ():
        for pattern in getattr(entry, key):
            if not any(fits(each, pattern) for own in spellings for each in own):
                raise InputError(f"'{key}' lists '{pattern}', which is no test. {suggestion(pattern, tests['name'])}")

    def fate(own: list[str]) -> str | None:
        chosen, unchosen = (
            any(fits(x, y) for x in own for y in each) for each in (entry.tests or ["*"], entry.without)
        )
        return NAMELESS if own[0] in NO_VALUE else None if chosen and not unchosen else UNWANTED

    return list(map(fate, spellings))
