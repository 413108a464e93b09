"""Real weights from the hub. The other tests use untrained trunks, which a fault in loading would not touch."""

import pytest
from projects import DEFAULTS, SHARED, Project, needs_shared

from cxrfusion import InputError
from cxrfusion.features.weights import hub_file

DINOV2 = DEFAULTS.sections["stack"]["members"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cohort", "trunk", "least"),
    [
        ("demo", DINOV2, 0.73),  # it scores 0.77, and 0.66 untrained
        pytest.param("rsna", "resnet18", 0.77, marks=needs_shared),  # 0.79, and 0.73
    ],
)
def test_a_pretrained_trunk_keeps_its_score_on_films_alone(tmp_path, cohort, trunk, least):
    try:
        hub_file(trunk)
    except InputError as error:
        pytest.skip(str(error))
    project = Project.new(tmp_path, cohort=cohort, approaches=["stack"], modalities=["image"], images={"size": 112})
    project.set(model={"pretrained": True}, stack={"members": [trunk], "plain_members": [], "size": 112})
    if cohort == "demo":
        project.set(simulate={"patients": 300, "film_size": 128}).run(last="simulate")
    else:
        project.layout.raw.mkdir(parents=True)
        (project.layout.raw / cohort).symlink_to(SHARED / cohort)
    assert project.fit().metrics("summary")["stack"]["auroc"] > least
