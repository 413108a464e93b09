"""cxrfusion weights: gather the pretrained weights that the parameters need into one folder."""

import shutil
from pathlib import Path

from cxrfusion.approaches.plan import setups_for
from cxrfusion.approaches.registry import create
from cxrfusion.core.parameters import load_parameters
from cxrfusion.core.storage import atomic, write_text
from cxrfusion.features.weights import COMPANIONS, REVISION, folder_name, revision_of, weights_file


def run(folder: Path) -> None:
    """The cohort plays no part, since the machine with the network seldom has the patients."""
    parameters = load_parameters()
    names: dict[str, None] = {}
    for approach in parameters.approaches:
        candidates, variants = setups_for(approach, parameters, ["image", "table"])
        names |= {name: None for setup in (*candidates, *variants.values()) for name in create(setup).networks()}
    for name in names:
        file = weights_file(name, None)
        for source in (each for each in (file, *map(file.with_name, COMPANIONS)) if each.is_file()):
            with atomic(folder / folder_name(name) / source.name) as scratch:
                shutil.copyfile(source, scratch)
        if revision := revision_of(file):
            write_text(folder / folder_name(name) / REVISION, revision)
        print(f"{name}: {file.stat().st_size / 1e6:.0f} MB")
    print(f"Carry {folder} over, and there set 'model.weights' in params.yaml to its path.")
