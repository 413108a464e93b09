"""Real weights from the hub. The other tests use untrained trunks, which a fault in loading would not touch."""

import pytest
from projects import DEFAULTS, Project

from cxrfusion import InputError
from cxrfusion.features.weights import hub_file

DINOV2 = DEFAULTS.sections["stack"]["members"][0]


@pytest.mark.slow
def test_dinov2_keeps_its_score_on_films_alone(tmp_path):
    try:
        hub_file(DINOV2)
    except InputError as error:
        pytest.skip(str(error))
    project = Project.new(tmp_path, approaches=["stack"], modalities=["image"], images={"size": 112})
    project.set(model={"pretrained": True}, stack={"members": [DINOV2], "plain_members": [], "size": 112})
    project.set(simulate={"patients": 300, "film_size": 128}).run(last="simulate")
    assert project.fit().metrics("summary")["stack"]["auroc"] > 0.73  # it scores 0.77, and 0.66 untrained
