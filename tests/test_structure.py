"""dvc.yaml and the package's layers say what the source does."""

import re

import pytest
from imports import ROOT, SOURCE, approach_files, direct_imports, has_code, reached, reached_by_stage
from projects import STAGES

PACKAGE = SOURCE / "cxrfusion"
LAYERS = [
    "core",
    "cohort",
    "prepare",
    "synthesis",
    "features",
    "approaches",
    "evaluation",
    "report",
    "prediction",
    "commands",
]


def code_in(path):
    return {
        each for each in (path.rglob("*.py") if path.is_dir() else [path]) if each.suffix == ".py" and has_code(each)
    }


@pytest.mark.parametrize("name", [name for name in STAGES if not STAGES[name].get("always_changed")])
def test_a_stage_depends_on_the_source_that_it_imports_and_no_other(name):
    stage = STAGES[name].get("do", STAGES[name])
    script = stage["cmd"].split()[1]
    sources = [
        dep.replace("${item}", item) for dep in stage["deps"] if dep.startswith("src/") for item in approach_files()
    ]
    listed = set().union(*(code_in(ROOT / dep) for dep in sources))
    assert script in stage["deps"]
    assert listed == reached_by_stage(ROOT / script) | code_in(PACKAGE / "core")


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_lists_the_parameters_that_its_script_reads(name):
    stage = STAGES[name].get("do", STAGES[name])
    read = set(re.findall(r"parameters\.(\w+)", (ROOT / stage["cmd"].split()[1]).read_text()))
    assert stage.get("params") == [{"params.yaml": None}] or read == set(stage.get("params", []))


def test_no_approach_imports_another():
    folders = {file.parent for file in approach_files().values()}
    for file in approach_files().values():
        assert {each.parent for each in reached(file)} & folders <= {file.parent}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    for file in code_in(PACKAGE / layer):
        for other in direct_imports(file):
            assert LAYERS.index(other.relative_to(PACKAGE).parts[0]) <= LAYERS.index(layer), (file, other)
