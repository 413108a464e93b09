"""A description's target: a tree of classes, an event within a horizon, or several findings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from cxrfusion.cohort.keys import Names, Time, as_list, columns_of
from cxrfusion.cohort.text import fold, fold_label, words_of
from cxrfusion.cohort.tree import ROOT, LabelTree
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.errors import suggestion

ABSENT, PRESENT = "absent", "present"  # the leaves of each finding's tree
_SURVIVAL = r"surviv|alive|living"
_NO_EVENT = (
    r"censor|free|^(no|not|non|none|without|0|n|false)\b|remission|home|well|healthy|ward|negative|control|stable"
)
_EVENT = (
    r"died|dead|death|deceas|expir|event|relaps|recur|readmi|progress|icu|intubat|fail|positive|^(ill|yes|1|y|true)$"
)


def _eventful(name: str) -> int:
    """Above 0 if a class is named like an event, and below if like the lack of one."""
    if re.search(_SURVIVAL, words := words_of(name)):
        return 2 if re.match(r"no[nt]?(\b|surviv)|did not", words) else -2
    return -2 if re.search(_NO_EVENT, words) else 2 * bool(re.search(_EVENT, words))


def _walk(classes: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    for name, below in classes.items():
        spellings = as_list(below)
        if isinstance(below, dict) and below:
            yield from _walk(below, (*above, str(name)))
        elif isinstance(spellings, list) and spellings and all(isinstance(each, str) for each in spellings):
            yield (*above, str(name)), spellings
        else:
            raise ValueError(f"class '{name}' needs a list of the table's spellings, or classes below it")


class Target(Section):
    column: str | None = None
    classes: dict[str, Any] = Field(default_factory=dict)
    findings: Annotated[list[str] | dict[str, str], BeforeValidator(as_list)] = Field(default_factory=list)
    uncertain: Names = Field(default_factory=list)
    duration: str | None = None
    horizon: PositiveFloat | None = None
    where: dict[str, Names] = Field(default_factory=dict)
    event_time: Time | None = None
    keep_event_day: bool = False
    first_case_only: bool = False
    focus: str | None = None

    @property
    def tree(self) -> LabelTree:
        return LabelTree.of([[ABSENT], [PRESENT]] if self.findings else [path for path, _ in _walk(self.classes)])

    @property
    def leaf_of_spelling(self) -> dict[str, str]:
        return {fold_label(each): path[-1] for path, spellings in _walk(self.classes) for each in spellings}

    @property
    def label_columns(self) -> list[str]:
        """One column or, for findings that have a column each, those in their order."""
        if isinstance(self.findings, dict):
            return list(self.findings.values())
        return [self.column] if self.column else self.findings

    @property
    def outcome_columns(self) -> list[str]:
        """All that say what became of a case, and when."""
        return [*self.label_columns, *columns_of(self.event_time), *columns_of(self.duration)]

    def focus_among(self, leaves: Sequence[str]) -> str:
        if self.focus in leaves:
            return str(self.focus)
        if not self.horizon:
            return next((leaf for leaf in leaves if fold(leaf).startswith("covid")), leaves[-1])
        # Here the focus is the event itself, so the order in which two classes were written must not decide.
        coded = {leaf for spelling, leaf in self.leaf_of_spelling.items() if spelling in ("1", "yes", "y", "true")}
        signs = {leaf: _eventful(leaf) + (leaf in coded) for leaf in leaves}
        if len(set(signs.values())) < len(signs):
            raise ValueError(f"with a 'horizon', name the class that is the event as 'focus': {' or '.join(leaves)}")
        return max(signs, key=signs.__getitem__)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.classes) == bool(self.findings):
            raise ValueError("give 'classes' or 'findings', but not both")
        if self.uncertain and not self.findings:
            raise ValueError("'uncertain' needs 'findings'")
        if isinstance(self.findings, dict) and self.column:
            raise ValueError("findings with a column each take no 'column'")
        if len(set(map(fold, self.findings))) < len(self.findings):
            raise ValueError("a finding is listed twice")
        if bool(self.duration) != bool(self.horizon):
            raise ValueError("'duration' and 'horizon' go together")
        if self.horizon and (self.findings or len(self.tree.leaves) != 2):
            raise ValueError("a 'horizon' needs two classes, one of which is the event")
        return self

    @model_validator(mode="after")
    def _tree_is_sound(self) -> Self:
        tree = self.tree
        if len(tree.leaves) < 2:
            raise ValueError("a target needs at least two classes")
        nodes = {path[: depth + 1] for path in tree.paths for depth in range(len(path))}
        for name, count in Counter([ROOT, *(node[-1] for node in nodes)]).items():
            if count > 1:
                raise ValueError(f"the class name '{name}' is taken; give each class a name of its own")
        leaf_of = self.leaf_of_spelling
        for path, spellings in _walk(self.classes):
            for each in spellings:
                if leaf_of[fold_label(each)] != path[-1]:
                    raise ValueError(f"'{each}' is listed under '{path[-1]}' and '{leaf_of[fold_label(each)]}'")
        if self.focus is not None and self.focus not in tree.leaves:
            raise ValueError(f"focus '{self.focus}' is not a leaf. {suggestion(self.focus, tree.leaves)[:-1]}")
        self.focus_among(tree.leaves)
        return self
