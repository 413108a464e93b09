"""Random search: the configurations to try. Each fold's validation patients choose among them."""

from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

from cxrfusion.approaches.registry import approach_type
from cxrfusion.approaches.setup import Setup
from cxrfusion.core.documents import validate
from cxrfusion.core.parameters import Tuning
from cxrfusion.core.runtime import derive_seed


def candidates(setup: Setup, tuning: Tuning, seed: int) -> list[Setup]:
    """The configured setup, then up to `tuning.trials` others, drawn without replacement."""
    space = tuning.space.get(setup.approach, {})

    def changed(values: dict[str, Any]) -> Setup:
        kind = approach_type(setup.approach).settings_type
        checked = validate(setup.settings | values, kind, f"params.yaml, under tuning.space.{setup.approach}")
        return setup.changed(**checked.model_dump(include=set(values)))

    for name, choices in space.items():  # so that a mistake shows at once, and not on the day of the first search
        for choice in choices:
            changed({name: choice})
    trials = min(tuning.trials, len(ParameterGrid(space))) if space else 0
    drawn = ParameterSampler(space, trials, random_state=derive_seed(seed, "tuning", setup.approach)) if trials else ()
    return [setup, *(each for each in map(changed, drawn) if each != setup)]
