"""cxrfusion weights: gather the pretrained weights that the parameters need into one folder."""

import shutil
from pathlib import Path

from cxrfusion.commands.stage import study_here
from cxrfusion.features.extractor import Weights
from cxrfusion.features.weights import COMPANIONS, REVISION, folder_name, hub_file, own_file, revision_of
from cxrfusion.models.plan import check_approaches, configure, networks_to_fetch, plan_configurations
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.pipeline.storage import atomic, write_text


def run(folder: Path) -> None:
    """The cohort plays no part, since the machine with the network seldom has the patients."""
    parameters = load_parameters(study_here().layout.params)
    check_approaches(parameters)
    configs = (configure(approach, parameters, ["image", "table"]) for approach in parameters.approaches)
    plans = (plan_configurations(config, parameters, Weights()) for config in configs)
    for name in dict.fromkeys(name for plan in plans for name in networks_to_fetch(plan, parameters)):
        file = own_file(name, Weights()) or hub_file(name)
        for source in (each for each in (file, *map(file.with_name, COMPANIONS)) if each.is_file()):
            with atomic(folder / folder_name(name) / source.name) as scratch:
                shutil.copyfile(source, scratch)
        if revision := revision_of(file):
            write_text(folder / folder_name(name) / REVISION, revision)
        print(f"{name}: {file.stat().st_size / 1e6:.0f} MB")
    print(f"Carry {folder} over, and there set 'model.weights' in params.yaml to its path.")
