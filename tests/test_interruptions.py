"""A disk that fills up. test_dvc.py has the kill."""

import shutil
from contextlib import contextmanager

import pytest
from projects import STAGES, contents, undrawn

from cxrfusion import Study

resource = pytest.importorskip("resource")


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_write_in_any_stage_spoils_nothing_and_a_new_run_gives_the_same_metrics(finished, project):
    for name in STAGES:
        with pytest.raises(OSError), files_limited_to(600):
            project.run(name, name, drawn=True)
        assert list(project.root.rglob("*.partial")) == []
    assert contents(project.root / "data/models") == contents(finished.root / "data/models")
    for folder in ("data/models", "data/training", "metrics"):
        shutil.rmtree(project.root / folder)
    with undrawn():
        Study(project.root).run()
    assert contents(project.root / "metrics") == contents(finished.root / "metrics")
