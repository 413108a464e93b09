"""What a study is asked to do: params.yaml and a cohort's description, with whatever was passed in Python."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cxrfusion.cohort.description import Cohort, Description
from cxrfusion.models.plan import check_approaches
from cxrfusion.pipeline.documents import as_written, read_yaml, validate
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.graph import stages
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.storage import atomic

GIVEN = "mine"  # the name of a cohort that is described in Python


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _named(approaches: Any, classifiers: dict[str, Any]) -> list[str]:
    """Each classifier that has no name yet is put into `classifiers` under that of its class."""
    names, listed = [], approaches if isinstance(approaches, list | tuple) else [approaches]
    for approach in listed:
        if isinstance(approach, str):
            names.append(approach)
            continue
        kind = getattr(approach, "__name__", type(approach).__name__)
        free = (f"{kind}{f'_{number}' * (number > 1)}" for number in range(1, len(classifiers) + len(listed) + 2))
        own = [name for name, known in classifiers.items() if known is approach]
        names.append(own[0] if own else next(name for name in free if name not in classifiers))
        classifiers[names[-1]] = approach
    return names


@dataclass(frozen=True)
class Request:
    parameters: Parameters
    cohort: Cohort
    is_demo: bool  # whether the simulate stage writes its files
    classifiers: dict[str, Any] = field(default_factory=dict)  # those that were passed as objects, by name
    table: bytes | None = None  # a DataFrame that was passed, as the file that the description names

    @classmethod
    def of(cls, layout: Layout, cohort: Any, approaches: Any, changes: dict[str, Any]) -> "Request":
        entries = changes.get("estimators") or {}
        classifiers = {name: entry for name, entry in entries.items() if not isinstance(entry, Mapping)}
        changes = changes | ({} if approaches is None else {"approaches": _named(approaches, classifiers)})
        changes |= {} if cohort is None else {"cohort": GIVEN if isinstance(cohort, Mapping) else cohort}
        entries = entries | {name: {"class": type(each).__qualname__} for name, each in classifiers.items()}
        changes |= {"estimators": entries} if entries else {}

        file = layout.params if layout.params.exists() else Layout(TEMPLATE).params
        source = f"{file.name}{', with the arguments given' * bool(changes)}"
        parameters = validate(_merged(read_yaml(file), as_written(changes)), Parameters, source)
        check_approaches(parameters)
        if not isinstance(cohort, Mapping):
            named = Cohort.named(parameters.cohort, layout)
            return cls(parameters, named, named.folder == layout.demo, classifiers)

        frame = None if isinstance(cohort.get("table"), str | Path | None) else cohort["table"]
        own_file = {} if frame is None else {"table": (layout.given / "table.csv").relative_to(layout.root)}
        description = validate(as_written({**cohort, **own_file}), Description, "the cohort's description")
        for name in filter(None, (description.images, description.masks, description.table if frame is None else None)):
            path = (layout.root / name).resolve()
            outputs = (each.resolve() for stage in stages(layout, parameters) for each in stage.writes)
            if any(path.is_relative_to(each) or each.is_relative_to(path) for each in outputs):
                raise InputError(
                    f"the study would write in {path}, which is the cohort's. Give it a folder of its own."
                )
        table = None
        if frame is not None:
            from cxrfusion.cohort.tables.frames import as_csv

            table = as_csv(frame, description.decimal)
        return cls(parameters, Cohort(GIVEN, description, layout.root), False, classifiers, table)

    def write_table(self) -> None:
        """An unchanged one is left alone, so that its stamp is."""
        path = self.cohort.folder / self.cohort.description.table
        if self.table is not None and not (path.is_file() and path.read_bytes() == self.table):
            with atomic(path) as scratch:
                scratch.write_bytes(self.table)
