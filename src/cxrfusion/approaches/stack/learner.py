"""Fitting the members and their blend."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from cxrfusion.approaches.stack import Settings, Stack
from cxrfusion.approaches.stack.blend import Blend, fit_blend, fit_slope
from cxrfusion.approaches.stack.borrowing import hints_from
from cxrfusion.approaches.stack.columns import LinearTable
from cxrfusion.approaches.stack.members import FilmMember, Lesson, Member
from cxrfusion.approaches.stack.trees import BoostedTable, ForestTable
from cxrfusion.models.contract import Learner, State
from cxrfusion.models.fit_record import MemberShare
from cxrfusion.models.inputs import Inputs, KnownCases, Labelled
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.parameters import Modality
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.coding import Coding

Chosen = tuple[bool, ...]  # for each member, whether it takes part


class StackLearner(Learner[Settings]):
    approach: Stack

    def _assemble(self, coding: Coding) -> None:
        self.coding, films = coding, zip(self.approach.film_members(), self.approach.extractors(), strict=True)
        self._members: dict[str, Member] = {title: FilmMember(self.settings, each) for title, each in films}
        if coding.columns:
            self._members["linear table"] = LinearTable(self.settings, coding)
            self._members["boosted table"] = BoostedTable(self.settings, coding)
            if self.settings.forest_trees:
                self._members["forest table"] = ForestTable(self.settings, coding)
        self._modalities: list[Modality] = [member.modality for member in self._members.values()]
        self._everyone = (True,) * len(self._members)
        self._alone: dict[str, Chosen] = {
            name: tuple(each == name for each in self._modalities) for name in self._modalities
        }

    def _presence(self, inputs: Inputs) -> Bools:
        """(members, cases)."""
        return np.array([member.present(inputs) for member in self._members.values()])

    def _fit(self, known: KnownCases) -> None:
        """Every case is scored by members that did not see its group, so the validation patients can train too.

        Rows without a film train the members alone. Their class mix is not the cases', so they calibrate nothing.
        """
        parts = [
            known.train,
            known.validation,
            *([known.filmless] if known.filmless and self.approach.sees_table else []),
        ]
        tables = [each.inputs.table for each in parts]
        self._assemble(Coding.fit(pd.concat(tables)) if self.approach.sees_table else Coding(columns=[]))
        self._shares = known.shares
        labels, groups, counts = (
            np.concatenate([getattr(each, key) for each in parts]) for key in ("labels", "groups", "weights")
        )
        hints = hints_from(parts)
        present = np.hstack([self._presence(each.inputs) for each in parts])
        held_out = np.zeros((*present.shape, len(self._shares)))
        for member, own, evidence in zip(self._members.values(), present, held_out, strict=True):
            lesson = Lesson(labels[own], groups[own], counts[own], hints[own], self._shares, known.seed)
            evidence[own] = member.fit(_matrix(member, parts), lesson)

        cases = slice(len(known.train.labels) + len(known.validation.labels))
        self._labels, self._present, held_out = labels[cases], present[:, cases], held_out[:, cases]
        # A patient's cases say less than as many patients would, but the class mix stays that of the cases.
        lessened = counts[cases] * pd.Series(groups).groupby(groups).transform("count").to_numpy()[cases] ** -0.5
        self._counts = lessened * self._shares[self._labels] / self.tree.shares(self._labels, lessened)[self._labels]
        self._slopes = np.array(
            [
                fit_slope(evidence[own], self._labels[own], self._counts[own], self._shares)
                for evidence, own in zip(held_out, self._present, strict=True)
            ]
        )
        self._held_out = self._slopes[:, None, None] * held_out
        self._fit_on_all = cache(partial(self._fit_blend, np.ones(len(self._labels), bool)))
        self._blends = self._blends_of(self._everyone, self._fit_on_all)
        weights = self._blends[self._everyone].weights
        sizes = weights * self._held_out[:, self._present.all(axis=0)].std(axis=1).mean(axis=1)
        self.record.members = {
            title: MemberShare(modality=modality, share=size / max(sizes.sum(), 1e-12))
            for title, modality, size in zip(self._members, self._modalities, np.nan_to_num(sizes), strict=True)
        }

    def _fit_blend(self, rows: Bools, chosen: Chosen) -> Blend:
        members = np.array(chosen)
        own, modalities = rows & self._present[members].all(axis=0), np.array(self._modalities)[members]
        # A modality's members are averaged, and the modalities added.
        votes = np.array([member.votes for member in self._members.values()])[members]
        start = votes / ((modalities == modalities[:, None]) @ votes)
        return fit_blend(self._held_out[members][:, own], self._labels[own], self._counts[own], self._shares, start)

    def _blends_of(self, allowed: Chosen, fit: Callable[[Chosen], Blend]) -> dict[Chosen, Blend]:
        """A blend of these members for a case with both modalities, and one for a case with either."""
        patterns = (tuple(np.logical_and(allowed, each).tolist()) for each in (self._everyone, *self._alone.values()))
        return {chosen: fit(chosen) for chosen in dict.fromkeys(patterns) if any(chosen)}

    def _evidence(self, inputs: Inputs) -> tuple[Floats, Bools]:
        present = self._presence(inputs)
        evidence = np.zeros((*present.shape, len(self._shares)))
        for index, member in enumerate(self._members.values()):
            if present[index].any():
                evidence[index] = self._slopes[index] * member.evidence(member.matrix(inputs))
        return evidence, present

    def _blended(self, blends: dict[Chosen, Blend], evidence: Floats, present: Bools) -> Floats:
        """Each case gets the blend of the members that have something on it, or else the class mix."""
        given, usable = np.tile(self._shares, (present.shape[1], 1)), present.T & np.any(list(blends), axis=0)
        for chosen, blend in blends.items():
            own = (usable == chosen).all(axis=1)
            given[own] = blend.probabilities(evidence[list(chosen)][:, own])
        return given

    def _probabilities(self, inputs: Inputs) -> Floats:
        return self._blended(self._blends, *self._evidence(inputs))

    def held_out(self, known: KnownCases) -> Floats:
        own = np.arange(len(self._labels)) >= len(known.train.labels)
        blends = self._blends_of(self._everyone, partial(self._fit_blend, ~own))
        return self._blended(blends, self._held_out[:, own], self._present[:, own])

    def _with_parts(self, inputs: Inputs) -> tuple[Floats, dict[str, Floats]]:
        groups = dict(self._alone) if len(self._alone) > 1 else {}
        groups |= {title: tuple(each == title for each in self._members) for title in self._members}
        subsets = {f"{title} alone": chosen for title, chosen in groups.items()}
        subsets |= {f"without {title}": tuple(not each for each in chosen) for title, chosen in groups.items()}
        seen = self._evidence(inputs)
        return self._blended(self._blends, *seen), {
            title: self._blended(self._blends_of(chosen, self._fit_on_all), *seen)
            for title, chosen in subsets.items()
            if any(chosen)
        }

    def _speaking(self, inputs: Inputs) -> Iterator[tuple[Member, Floats, Floats]]:
        """Each member that has something on these cases, its matrix, and what turns its evidence into their log odds,
        as (cases, leaves, leaves)."""
        present, leaves = self._presence(inputs), len(self._shares)
        gains = np.zeros((*present.shape, leaves, leaves))
        for chosen, blend in self._blends.items():
            weights = self._slopes[list(chosen)] * blend.weights
            members = np.array(chosen)
            gains[np.ix_(members, (members == present.T).all(axis=1))] = weights[:, None, None, None] * blend.mixing
        for member, own, gain in zip(self._members.values(), present, gains, strict=True):
            if own.any():
                yield member, member.matrix(inputs), gain

    def effects(self, inputs: Inputs) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for member, matrix, gain in self._speaking(inputs):
            for name, part in member.parts(matrix).items():
                found[name] = found.get(name, 0) + (part[:, None] @ gain)[:, 0]
        return found

    def zone_effects(self, inputs: Inputs) -> Floats | None:
        films = [
            member.zones(matrix, self.approach.config.weights) @ gain
            for member, matrix, gain in self._speaking(inputs)
            if isinstance(member, FilmMember)
        ]
        return np.sum(films, axis=0) if films else None

    def state(self) -> State:
        state = {"coding": as_array(self.coding.model_dump_json().encode())}
        state |= {"shares": self._shares, "slopes": self._slopes}
        for index, member in enumerate(self._members.values()):
            state |= {f"member{index}/{name}": array for name, array in member.state.items()}
        for index, (chosen, blend) in enumerate(self._blends.items()):
            state |= {f"blend{index}/{name}": np.asarray(each) for name, each in (vars(blend) | {"of": chosen}).items()}
        return state

    def _restore(self, state: State) -> None:
        def under(prefix: str) -> State:
            return {name.partition("/")[2]: array for name, array in state.items() if name.startswith(f"{prefix}/")}

        self._assemble(Coding.model_validate_json(state["coding"].tobytes()))
        self._shares, self._slopes, self._blends = state["shares"], state["slopes"], {}
        for index, member in enumerate(self._members.values()):
            member.state = under(f"member{index}")
        while arrays := under(f"blend{len(self._blends)}"):
            chosen = tuple(arrays.pop("of").tolist())
            self._blends[chosen] = Blend(**arrays)


def _matrix(member: Member, parts: Iterable[Labelled]) -> Floats:
    """The member's columns, for the cases that it has something on."""
    present = ((each.inputs, member.present(each.inputs)) for each in parts)
    return np.concatenate([member.matrix(inputs)[own] for inputs, own in present if own.any()])
