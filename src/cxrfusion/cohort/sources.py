"""A description's further tables: those that are joined to the main one, and those of timed measurements."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cxrfusion.cohort.keys import Names, Time, as_list, columns_of
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import Choices

Some = Annotated[Names, Field(min_length=1)]
Summary = Literal["first", "last", "min", "max", "mean", "count", "slope"]
USUAL_SUMMARIES: list[Summary] = ["first", "last", "min", "max", "mean", "count"]


class Source(Section):
    table: Names = Field(default_factory=list)  # files with the same columns
    sheet: str | None = None


class Join(Source):
    table: Some
    key: Some


class Dictionary(Source):
    """What the codes of tests stand for."""

    table: Some
    key: str
    label: str


class Measurements(Source):
    """Without a `table`, they are in the main one."""

    patient: str | None = None
    key: Names = Field(default_factory=list)  # columns of both tables that tie a value to one of a patient's cases
    time: Time | None = None
    elapsed: str | None = None
    unit: Literal["seconds", "minutes", "hours", "days"] | None = None
    name: str | None = None
    value: str | None = None
    value_unit: str | None = None
    names: Dictionary | None = None
    columns: Names = Field(default_factory=list)
    tests: Names = Field(default_factory=list)
    without: Names = Field(default_factory=list)
    window_hours: tuple[float, float] | None = None
    summaries: Annotated[Choices[Summary], BeforeValidator(as_list)] = USUAL_SUMMARIES
    prefix: str = ""

    @property
    def clock_columns(self) -> list[str]:
        return columns_of(self.time or self.elapsed)

    @property
    def window(self) -> tuple[float, float]:
        """Values without any time count as taken at the case's own."""
        return self.window_hours or (0, 0)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        is_long = self.name or self.value or self.names or self.value_unit
        if is_long if self.columns else not (self.name and self.value):
            raise ValueError("give 'name' and 'value' for a long table, or else 'columns' for a wide one")
        if self.time and self.elapsed:
            raise ValueError("give 'time' or 'elapsed', but not both")
        if self.clock_columns and not self.window_hours:
            raise ValueError("'window_hours' is missing. Its end is the time of the prediction, as in [0, 24]")
        if self.window_hours and not self.clock_columns:
            raise ValueError("'window_hours' needs 'time' or 'elapsed'")
        if self.window[0] > self.window[1]:
            raise ValueError("'window_hours' must be [earliest, latest]")
        if self.unit and not self.elapsed:
            raise ValueError("'unit' is that of 'elapsed'. A column of the values' units is 'value_unit'")
        return self
