import os

import pytest
from hypothesis import settings

# Stages that run inside the test process keep to it. test_dvc.py starts real workers.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A tiny demo with every approach, run to the end. Tests that change it work on a copy."""
    from projects import Project

    return Project.new(tmp_path_factory.mktemp("finished")).run()


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    """900 patients without films, run to the end."""
    from wards import patients, trained

    return trained(tmp_path_factory.mktemp("ward"), patients(900, 0))
