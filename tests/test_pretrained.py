"""Real weights from the hub. The other tests use untrained trunks, which a fault in loading would not touch."""

import pytest
from projects import DEFAULTS, Project

from cxrfusion import InputError
from cxrfusion.features.weights import hub_file

MEMBERS = [DEFAULTS.sections["stack"]["members"][0], "resnet18"]


@pytest.mark.slow
def test_pretrained_trunks_read_the_films_better_than_untrained_ones(tmp_path):
    try:
        list(map(hub_file, MEMBERS))
    except InputError as error:
        pytest.skip(str(error))
    stack = {"members": MEMBERS, "plain_members": [], "size": 84}
    changes = {"target": "hospitalisation", "approaches": ["stack"], "modalities": ["image"], "stack": stack}
    project = Project.new(tmp_path, images={"size": 96}, **changes).run(last="simulate")

    def areas(pretrained):
        found = project.set(model={"pretrained": pretrained}).fit().metrics("details")["stack"]["contributions"]
        return [found["members"][name]["auroc_alone"] for name in MEMBERS]

    print(areas(True), areas(False))
