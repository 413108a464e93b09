import os

# The suite runs in a process for each core, so stages keep to one thread and start no workers.
os.environ |= {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of a hundred stage processes compiles the package anew

import pytest
from filelock import FileLock
from hypothesis import settings

from cxrfusion.pipeline.startup import collect_seldom

collect_seldom()
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# The longest files start first, so that no core ends up idle.
LONGEST = [
    f"test_{name}.py"
    for name in (
        "dvc",
        "contract",
        "cluster",
        "approaches",
        "study",
        "targets",
        "audit",
        "stack",
        "interruptions",
        "predict",
        "page",
        "report",
        "validate",
        "uncertainty",
        "pretrained",
    )
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*LONGEST, item.path.name].index(item.path.name))
    for item in items:
        if {"finished", "ward"} & set(item.fixturenames):
            item.add_marker("slow")


def shared(factory, name, make):
    """A project that the first process to need it makes for all."""
    from projects import Project

    base = factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{root}.lock"):
        return Project(root) if (root / "data/report/index.html").exists() else make(root)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A tiny demo with every approach, run to the end. Tests that change it work on a copy."""
    from projects import Project

    return shared(tmp_path_factory, "finished", lambda root: Project.new(root).run(drawn=True))


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    """900 patients without films, run to the end."""
    from wards import patients, trained

    return shared(tmp_path_factory, "ward", lambda root: trained(root, patients(900, 0), drawn=True))
