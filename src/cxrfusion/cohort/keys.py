"""The kinds of value that several of a description's keys take."""

from typing import Annotated

from pydantic import BeforeValidator


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else [] if value is None else value


Names = Annotated[list[str], BeforeValidator(as_list)]
Time = str | tuple[str, str]  # one column, or a date's and a time of day's


def columns_of(time: Time | None) -> list[str]:
    return [time] if isinstance(time, str) else list(time or ())
