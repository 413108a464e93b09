"""A description's `baselines`: smaller sets of the features, to compare the whole with."""

from collections.abc import Mapping, Sequence

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import fits, fold
from cxrfusion.cohort.timed.known import Test
from cxrfusion.pipeline.errors import InputError, suggestion


def baseline_columns(
    description: Description, table: Table, features: Sequence[str], tests: Mapping[str, Test]
) -> dict[str, list[str]]:
    """A name selects what it would under `features`, and a test's name selects all its summaries."""
    names = {feature: table.names_of(feature) for feature in features}
    for name, test in tests.items():
        names |= {column: [column, name] for column in test.columns.values()}

    def selected(baseline: str, pattern: str) -> list[str]:
        exact = [feature for feature, own in names.items() if fold(pattern) in map(fold, own)]
        if found := exact or [feature for feature in features if fits(fold(feature), pattern)]:
            return found
        raise InputError(
            f"baselines.{baseline}: '{pattern}' is not among the features, of which a baseline is a part. "
            f"{suggestion(pattern, [*tests, *features])}"
        )

    return {
        baseline: list(dict.fromkeys(feature for pattern in patterns for feature in selected(baseline, pattern)))
        for baseline, patterns in description.baselines.items()
    }
