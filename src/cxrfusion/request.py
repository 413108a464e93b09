"""What a study is asked to do: params.yaml and a cohort's description, with whatever was passed in Python."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

from cxrfusion.cohort.description import Cohort, Description
from cxrfusion.cohort.given import with_files
from cxrfusion.cohort.simulate.described import cohort_named
from cxrfusion.models.plan import check_approaches
from cxrfusion.pipeline.documents import as_written, read_yaml, validate
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import Parameters
from cxrfusion.pipeline.storage import atomic

GIVEN = "mine"  # the name of a cohort that is described in Python


def parameters_file(layout: Layout) -> Path:
    """The folder's own, or else the defaults."""
    return layout.params if layout.params.exists() else Layout(TEMPLATE).params


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _sorted_out(approaches: Any, estimators: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The two keys as params.yaml would have them, and by name the classifiers that were passed as objects."""
    entries = {name: dict(each) if isinstance(each, Mapping) else {"class": each} for name, each in estimators.items()}
    names = []
    if isinstance(approaches, Mapping):
        raise InputError(
            "'approaches' is a list. To name a classifier, pass estimators={NAME: CLASSIFIER} and list NAME."
        )
    for approach in approaches if isinstance(approaches, list | tuple) else [approaches] * (approaches is not None):
        if not isinstance(approach, str):
            kind = getattr(approach, "__name__", type(approach).__name__)
            options = chain(entries, [kind], (f"{kind}_{number}" for number in count(2)))
            name = next(
                each for each in options if entries.setdefault(each, {"class": approach}).get("class") is approach
            )
        names.append(approach if isinstance(approach, str) else name)
    objects = {name: each["class"] for name, each in entries.items() if not isinstance(each.get("class", ""), str)}
    if unlisted := [name for name in objects if name not in names]:
        raise InputError(f"the estimator '{unlisted[0]}' would not run. List its name under 'approaches'.")
    entries |= {name: entries[name] | {"class": type(each).__qualname__} for name, each in objects.items()}
    return {"estimators": entries} | ({} if approaches is None else {"approaches": names}), objects


@dataclass(frozen=True)
class Request:
    parameters: Parameters
    cohort: Cohort
    is_demo: bool  # whether the simulate stage writes its files
    classifiers: dict[str, Any] = field(default_factory=dict)  # those that were passed as objects, by name
    tables: dict[str, bytes] = field(default_factory=dict)  # the DataFrames that were passed, as the files for them

    @classmethod
    def of(cls, layout: Layout, cohort: Any, approaches: Any, changes: dict[str, Any]) -> "Request":
        listed, classifiers = _sorted_out(approaches, changes.get("estimators") or {})
        name = {} if cohort is None else {"cohort": GIVEN if isinstance(cohort, Mapping) else cohort}
        file = parameters_file(layout)
        source = f"{file.name}{', with the arguments given' * bool(changes or name)}"
        parameters = validate(_merged(read_yaml(file), as_written(changes | listed | name)), Parameters, source)
        if parameters.estimators.keys() - classifiers.keys() and str(layout.root) not in sys.path:
            sys.path.append(str(layout.root))  # a class that is named may be in a module of the project's own
        check_approaches(parameters)
        if not isinstance(cohort, Mapping):
            named = cohort_named(parameters.cohort, layout, parameters)
            return cls(parameters, named, named.folder == layout.demo, classifiers)

        content, frames = with_files(cohort, layout.given.relative_to(layout.root))
        description = validate(content, Description, "the cohort's description")
        if frames:
            from cxrfusion.cohort.tables.frames import as_csv
        tables = {name: as_csv(frame, description.decimal) for name, frame in frames.items()}
        return cls(parameters, Cohort(GIVEN, description, layout.root), False, classifiers, tables)

    def write_tables(self) -> None:
        """An unchanged one is left alone, so that its stamp is."""
        for name, content in self.tables.items():
            if not ((path := self.cohort.folder / name).is_file() and path.read_bytes() == content):
                with atomic(path) as scratch:
                    scratch.write_bytes(content)
