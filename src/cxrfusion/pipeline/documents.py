"""Reading a YAML file into a validated model, with errors that name the key."""

import re
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from cxrfusion.pipeline.errors import InputError, suggestion


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


SectionT = TypeVar("SectionT", bound=Section)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for pydantic to type: YAML 1.1 would read `No` as false and `007` as 7."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def read_yaml(path: Path) -> Any:
    """Mappings, lists, text and None."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    try:
        with path.open("rb") as file:
            return yaml.load(file, _TextLoader)
    except yaml.YAMLError as error:
        hint = (
            re.search("block scalar|tag|alias", str(error)) and " Put quotes around a value that starts with >, ! or *."
        )
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.{hint or ''}") from None


def as_written(value: Any) -> Any:
    """Python values as `read_yaml` would give them, so that both are typed by the same rules."""
    if isinstance(value, Mapping):
        return {str(key): as_written(item) for key, item in value.items()}
    if isinstance(value, Collection) and not isinstance(value, str):
        return [as_written(item) for item in value]
    return None if value is None else str(value)


def quoted(value: str | list[str]) -> str:
    """Text, or a list of it, as YAML that `read_yaml` reads back."""
    if isinstance(value, list):
        return f"[{', '.join(map(quoted, value))}]"
    is_plain = re.fullmatch(r"[^\W\d][\w./-]*( [\w./-]+)*", value) and value.lower() != "null"
    return value if is_plain else yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**20).strip()


def read_document(path: Path, model: type[SectionT]) -> SectionT:
    return validate(read_yaml(path), model, str(path))


def validate(content: object, model: type[SectionT], source: str, under: str = "") -> SectionT:
    """`under` is the dotted key at which `content` stands in its source."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults = dict.fromkeys(_explain(fault, model, under) for fault in error.errors())
        raise InputError(f"{source}: " + "\n  ".join(faults)) from None


def _explain(fault: Any, model: type[BaseModel], under: str) -> str:
    location = [str(part) for part in fault["loc"]]
    key = ".".join([under] * bool(under) + location)
    if fault["type"] == "extra_forbidden":
        return f"'{key}' is not a known key. {suggestion(location[-1], _keys_at(model, location[:-1]))}"
    if fault["type"] == "missing":
        return f"'{key}' is missing."
    message = fault["msg"].removeprefix("Value error, ")
    given = f" (it is '{fault['input']}')" if isinstance(fault["input"], str | int | float) else ""
    return f"'{key}': {message}{given}." if key else f"{message}."


def _keys_at(model: Any, location: list[str]) -> list[str]:
    for part in location:
        fields = getattr(model, "model_fields", None)
        model = fields[part].annotation if fields else get_args(model)[-1]
        model = get_args(model)[0] if type(None) in get_args(model) else model
    return [field.alias or name for name, field in getattr(model, "model_fields", {}).items()]
