"""A disk that fills up. test_dvc.py has the kill."""

import shutil
from contextlib import contextmanager

import pytest
from projects import STAGES, contents

resource = pytest.importorskip("resource")


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_failed_write_in_any_stage_gives_one_message_and_spoils_nothing(finished, project, capsys):
    shutil.rmtree(project.root / "data/cache")
    for name in STAGES:
        with pytest.raises(SystemExit, match="^error: "), files_limited_to(600):
            project.run(name, name)
        assert list(project.root.rglob("*.partial")) == []
    assert contents(project.root / "data/models") == contents(finished.root / "data/models")
    assert contents(project.run().root / "metrics") == contents(finished.root / "metrics")
