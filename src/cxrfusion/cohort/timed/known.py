"""What a cohort, and so a model, keeps about each of its timed tests."""

from cxrfusion.pipeline.documents import Section


class Test(Section):
    code: str
    label: str
    columns: dict[str, str]  # by summary, the feature's name
    window: tuple[float, float] | None
    share: float  # of the cases that have a value
    quantiles: list[float] | None  # of its values, as `Trained` has them
    unit: str
    # Units that cannot be converted: true for another name of `unit`, as % is of an MCHC's g/dL, and false for one that
    # too few values had to tell. Those values are missing.
    other_units: dict[str, bool]

    @property
    def sized(self) -> list[str]:
        """The features that are in the test's own unit."""
        return [name for summary, name in self.columns.items() if summary not in ("count", "slope")]
