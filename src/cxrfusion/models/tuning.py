"""Random search: the configurations to try. Each fold's validation patients choose among them."""

from typing import Any

from cxrfusion.models.configuration import Configuration
from cxrfusion.models.registry import create
from cxrfusion.pipeline.documents import validate
from cxrfusion.pipeline.parameters import Tuning
from cxrfusion.pipeline.runtime import derive_seed


def candidates(config: Configuration, tuning: Tuning, seed: int) -> list[Configuration]:
    """The configuration itself, then up to `tuning.trials` others, drawn without replacement."""
    space, kind = tuning.space.get(config.approach, {}), create(config).settings_type

    def changed(values: dict[str, Any]) -> Configuration:
        checked = validate(config.settings | values, kind, f"params.yaml, under tuning.space.{config.approach}")
        return config.changed(**checked.model_dump(include=set(values)))

    for name, choices in space.items():  # so that a mistake shows at once, and not on the day of the first search
        for choice in choices:
            changed({name: choice})
    if not (space and tuning.trials):
        return [config]
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    trials = min(tuning.trials, len(ParameterGrid(space)))
    drawn = ParameterSampler(space, trials, random_state=derive_seed(seed, "tuning", config.approach))
    return [config, *(each for each in map(changed, drawn) if each != config)]
