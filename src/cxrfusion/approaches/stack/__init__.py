"""The project's own approach: linear models on several frozen trunks, two models of the table, and a blend of them.

docs/stack.md describes it.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cxrfusion.approaches.contract import Approach, State
from cxrfusion.approaches.inputs import Inputs, Labelled, Task
from cxrfusion.approaches.stack.blend import Blend, fit_blend, fit_slope
from cxrfusion.approaches.stack.members import BoostedTable, FilmMember, LinearTable, Member
from cxrfusion.core import parameters
from cxrfusion.core.arrays import Bools, Floats
from cxrfusion.core.storage import as_array
from cxrfusion.features.extractor import ZONES, Extractor, trunk_name
from cxrfusion.prepare.coding import Coding

Chosen = tuple[bool, ...]  # for each member, whether it takes part


class Stack(Approach[parameters.Stack]):
    settings_type = parameters.Stack
    imputes = False
    tolerates_gaps = True
    calibrated = True

    def _film_members(self) -> dict[str, tuple[str, bool]]:
        """By title, each one's trunk and whether it sees the enhanced film."""
        if not self.sees_films:
            return {}
        enhanced = {name: (trunk_name(name), True) for name in self.settings.members}
        return enhanced | {f"{name} (plain)": (trunk_name(name), False) for name in self.settings.plain_members}

    def networks(self) -> list[str]:
        return [name for name, _ in self._film_members().values()]

    def extractors(self) -> list[Extractor]:
        return [
            Extractor(trunk=self.trunk(name), output=ZONES, size=self.settings.size, enhanced=enhanced)
            for name, enhanced in self._film_members().values()
        ]

    def _assemble(self, coding: Coding) -> None:
        self.coding, films = coding, zip(self._film_members(), self.extractors(), strict=True)
        self._members: dict[str, Member] = {title: FilmMember(self.settings, each) for title, each in films}
        if coding.columns:
            self._members["linear table"] = LinearTable(self.settings, coding)
            self._members["boosted table"] = BoostedTable(self.settings, coding)
        self._modalities: list[str] = [member.modality for member in self._members.values()]
        self._everyone = (True,) * len(self._members)
        self._alone = {name: tuple(each == name for each in self._modalities) for name in self._modalities}

    def _presence(self, inputs: Inputs) -> Bools:
        """(members, cases)."""
        return np.array([member.present(inputs) for member in self._members.values()])

    def _fit(self, task: Task) -> None:
        """Every case is scored by members that did not see its group, so the validation patients can train too.

        Rows without a film train the members alone. Their class mix is not the cases', so they calibrate nothing.
        """
        parts = [task.train, task.validation, *([task.filmless] if task.filmless and self.sees_table else [])]
        tables = [each.inputs.table for each in parts]
        self._assemble(Coding.fit(pd.concat(tables)) if self.sees_table else Coding(columns=[]))
        self._shares = task.shares
        labels, groups = (np.concatenate([getattr(each, key) for each in parts]) for key in ("labels", "groups"))
        present = np.hstack([self._presence(each.inputs) for each in parts])
        held_out = np.zeros((*present.shape, len(self._shares)))
        for member, own, evidence in zip(self._members.values(), present, held_out, strict=True):
            evidence[own] = member.fit(_matrix(member, parts), labels[own], groups[own], self._shares, task.seed)

        cases = slice(len(task.train.labels) + len(task.validation.labels))
        self._labels, self._present, held_out = labels[cases], present[:, cases], held_out[:, cases]
        # A patient's cases say less than as many patients would.
        self._counts = pd.Series(groups).groupby(groups).transform("count").to_numpy()[cases] ** -0.5
        self._slopes = np.array(
            [
                fit_slope(evidence[own], self._labels[own], self._counts[own], self._shares)
                for evidence, own in zip(held_out, self._present, strict=True)
            ]
        )
        self._held_out = self._slopes[:, None, None] * held_out
        self._blends = self._fit_blends(self._everyone, np.ones(len(self._labels), bool))
        weights = self._blends[self._everyone].weights
        sizes = weights * self._held_out[:, self._present.all(axis=0)].std(axis=1).mean(axis=1)
        self.findings["members"] = {
            title: {"modality": modality, "share": size / max(sizes.sum(), 1e-12)}
            for title, modality, size in zip(self._members, self._modalities, np.nan_to_num(sizes), strict=True)
        }

    def _fit_blends(self, allowed: Chosen, rows: Bools) -> dict[Chosen, Blend]:
        """A blend of these members for a case with both modalities, and one for a case with either."""
        blends = {}
        for pattern in (self._everyone, *self._alone.values()):
            chosen = np.logical_and(allowed, pattern)
            if chosen.any() and tuple(chosen) not in blends:
                own = rows & self._present[chosen].all(axis=0)
                modalities = np.array(self._modalities)[chosen].tolist()
                blends[tuple(chosen.tolist())] = fit_blend(
                    self._held_out[chosen][:, own], self._labels[own], self._counts[own], self._shares, modalities
                )
        return blends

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

    def held_out(self, task: Task) -> Floats:
        own = np.arange(len(self._labels)) >= len(task.train.labels)
        return self._blended(self._fit_blends(self._everyone, ~own), self._held_out[:, own], self._present[:, own])

    def parts(self, inputs: Inputs) -> dict[str, Floats]:
        groups = dict(self._alone) if len(self._alone) > 1 else {}
        groups |= {title: tuple(each == title for each in self._members) for title in self._members}
        subsets = {f"{title} alone": chosen for title, chosen in groups.items()}
        subsets |= {f"without {title}": tuple(not each for each in chosen) for title, chosen in groups.items()}
        seen, rows = self._evidence(inputs), np.ones(len(self._labels), bool)
        given = {
            each: self._blended(self._fit_blends(each, rows), *seen) for each in set(subsets.values()) if any(each)
        }
        return {title: given[each] for title, each in subsets.items() if any(each)}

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
