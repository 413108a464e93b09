"""dvc.yaml and the package's layers say what the source does."""

import ast
import re
import tomllib

import pytest
import yaml
from projects import DEFAULTS, ROOT

from cxrfusion.models.registry import APPROACHES
from cxrfusion.pipeline.graph import stages
from cxrfusion.pipeline.layout import PACKAGE, Layout
from cxrfusion.pipeline.stamps import imports_in

LAYERS = [
    *("pipeline", "cohort", "prepare", "features", "synthesis", "models", "approaches", "evaluation", "report"),
    *("prediction", "request", "planning", "result", "study", "commands", "cli"),
]
MODULES = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"}
STAGES = {stage.method: stage for stage in stages(Layout(ROOT), DEFAULTS)}


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_the_pipeline_is_short_names_no_source_and_states_its_release():
    text = (ROOT / "dvc.yaml").read_text()
    assert len(text.splitlines()) <= 220 and "src/" not in text
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load(text)["vars"][0]["release"] == version


@pytest.mark.parametrize("name", [name for name in STAGES if name != "plan"])
def test_a_stage_runs_its_method_on_its_stamp_and_lists_the_parameters_that_it_reads(name):
    stage = STAGES[name]
    assert f"study.{name}(" in stage.script.read_text() and stage.reads[0] == Layout(ROOT).stamp(stage.name)
    (method,) = (
        node
        for node in ast.walk(MODULES[PACKAGE / "study.py"])
        if isinstance(node, ast.FunctionDef) and node.name == name
    )
    code = ast.unparse(method)
    if name == "report":
        code = "".join(path.read_text() for path in PACKAGE.glob("report/**/*.py"))
    assert set(re.findall(r"(?:self|run|[^.])\.?\bparameters\.(\w+)", code)) == set(stage.parameters) - {"cohort"}


def test_the_stages_are_listed_in_an_order_in_which_they_can_run():
    graph = list(stages(Layout(ROOT), DEFAULTS))
    for position, stage in enumerate(graph):
        later = [path for each in graph[position:] for path in each.writes]
        assert not any(a.is_relative_to(b) or b.is_relative_to(a) for a in stage.reads for b in later), stage.name


def test_imports_point_one_way_and_only_the_registry_reaches_an_approach():
    for path, tree in MODULES.items():
        for name in (each for each in imports_in([tree]) if each.startswith("cxrfusion.")):
            _, layer, *rest = name.split(".")
            if layer != "approaches":
                assert LAYERS.index(layer) <= LAYERS.index(layer_of(path)), (path, name)
            elif path.name != "registry.py":
                assert path.is_relative_to(PACKAGE / "approaches" / rest[0]), (path, name)


def test_no_other_package_names_an_approach():
    named = re.compile(rf"(^|['`/])({'|'.join(APPROACHES)})($|['`/])")
    for path, tree in MODULES.items():
        texts = [node.value for node in ast.walk(tree) if isinstance(getattr(node, "value", 0), str)]
        assert layer_of(path) == "approaches" or not [text for text in texts if named.search(text)], path


def test_only_the_clients_read_the_working_directory_or_the_command_line():
    for path in MODULES:
        if layer_of(path) not in ("commands", "cli"):
            assert not re.search(r"cwd\(|chdir|sys\.argv", path.read_text()), path


def test_the_docs_tables_are_those_of_the_recorded_results():
    from benchmarks.pages import PAGES, filled

    for text in (page.read_text("utf-8") for page in PAGES):
        assert "<!-- end -->" in text and filled(text) == text
