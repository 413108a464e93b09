"""Typed results that are stored as JSON."""

import math
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    model_serializer,
)

from cxrfusion.pipeline.storage import read_json, write_json

T = TypeVar("T")
Number = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]  # NaN is null in JSON
DIGITS = 6  # significant figures under metrics/


class Record(BaseModel):
    """A field that was left at None is not written."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    @model_serializer(mode="wrap")
    def _without_absent(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        given = {fields[name].serialization_alias or name for name in self.model_fields_set & fields.keys()}
        return {key: value for key, value in dump(self).items() if value is not None or key in given}


def write_metrics(path: Path, content: Record | dict[str, Any], simulated: bool) -> None:
    entries = content.model_dump(by_alias=True) if isinstance(content, Record) else content
    write_json(path, {"simulated": simulated, **entries}, DIGITS)


def read_metrics(path: Path, kind: type[T]) -> T:
    content = read_json(path)
    content.pop("simulated", None)
    return TypeAdapter(kind).validate_python(content)
