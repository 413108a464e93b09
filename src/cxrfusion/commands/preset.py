"""cxrfusion preset: named sets of changes to params.yaml."""

from cxrfusion.commands.edits import change_parameters, load_commented
from cxrfusion.commands.stage import study_here
from cxrfusion.pipeline.layout import PACKAGE
from cxrfusion.pipeline.parameters import load_parameters


def run(name: str) -> None:
    path = study_here().layout.params
    load_parameters(path)
    changed = change_parameters(load_commented(PACKAGE / "presets" / f"{name}.yaml"), path)
    print(*changed, f"{path.name} now has the {name} preset, which wants a GPU.", sep="\n")
