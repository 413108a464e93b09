"""`cxrfusion init .` in a project that an earlier release made."""

import shutil
import subprocess

import pytest
import yaml
from dvc.utils.hydra import apply_overrides
from projects import DEFAULTS, ROOT, Project, contents

from cxrfusion.cli import main
from cxrfusion.pipeline.documents import read_yaml

pytestmark = pytest.mark.slow


def git(folder, *words):
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.run(["git", *author, *words], cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def earlier(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/project-0.2.0.zip", tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/cxrfusion").symlink_to(ROOT / "src/cxrfusion")
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(tmp_path, *words)
    return Project(tmp_path)


def test_her_changes_stay_and_the_rest_is_brought_up_to_date(earlier, capsys):
    root, changes = earlier.root, ["split.folds=3", "split.external=['007']", "stack.members=[resnet50]"]
    apply_overrides(root / "params.yaml", [*changes, "~tuning.space.risk", "hierarchical.learning_rate=1e-05"])
    (root / "cohorts/demo.yaml").write_text("hers")
    pipeline = yaml.safe_load((root / "dvc.yaml").read_text())
    pipeline["stages"]["mine"] = {"cmd": "echo", "deps": ["metrics/summary.json"]}
    hers = {"vars": [{"folder": "extra", "python": "python"}], "artifacts": {"model": {"path": "data/models"}}}
    pipeline |= hers
    (root / "dvc.yaml").write_text(yaml.safe_dump(pipeline))
    before = (root / "params.yaml").read_bytes()
    main(["init", str(root)])

    found, said = earlier.parameters, capsys.readouterr().out
    assert (found.split.folds, found.split.external, found.sections["stack"]["members"]) == (3, ["007"], ["resnet50"])
    assert "risk" not in found.tuning.space and float(found.sections["hierarchical"]["learning_rate"]) == 1e-5
    assert found.impute == DEFAULTS.impute and "impute.replace_outliers is now false" in said and "split.folds" in said
    assert contents(root / "stages") == contents(ROOT / "stages") and not (root / "src/cxrfusion").exists()
    new = yaml.safe_load((root / "dvc.yaml").read_text())
    assert (new["vars"][0]["python"], new["vars"][1], new["artifacts"]) == (
        "python",
        {"folder": "extra"},
        hers["artifacts"],
    )
    stages = new["stages"]
    assert stages.pop("mine") and stages == yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert (root / "cohorts/demo.yaml").read_text() == "hers"
    assert next(root.glob("data/replaced/*/params.yaml")).read_bytes() == before
    assert git(root, "ls-files", "--stage", "stages/python").startswith("100755")

    once = contents(earlier.set(impute={"replace_outliers": True}).root)
    main(["init", str(root)])
    assert {name: each for name, each in contents(root).items() if name.parts[0] != ".git"}.items() <= once.items()


def test_a_value_that_was_no_default_of_her_release_is_hers(earlier):
    pipeline = yaml.safe_load((earlier.root / "dvc.yaml").read_text())
    pipeline["stages"]["plan"]["always_changed"] = True  # as 0.2.1 wrote it
    (earlier.root / "dvc.yaml").write_text(yaml.safe_dump(pipeline))
    main(["init", str(earlier.root)])
    assert earlier.parameters.impute.replace_outliers is True


def test_unreadable_parameters_stop_the_upgrade_before_it_changes_anything(earlier):
    (earlier.root / "params.yaml").write_text("split:\n  external:\n[]\n")
    before = contents(earlier.root)
    with pytest.raises(SystemExit, match="params.yaml is not valid YAML"):
        main(["init", str(earlier.root)])
    assert contents(earlier.root) == before


def lists_in(content, above=""):
    for key, value in content.items():
        if isinstance(value, dict):
            yield from lists_in(value, f"{above}{key}.")
        elif isinstance(value, list):
            yield above + key


def test_dvc_can_fill_and_empty_every_list(earlier):
    path = earlier.root / "params.yaml"
    apply_overrides(path, ["split.external=[south]"])
    main(["init", str(earlier.root)])
    keys = list(lists_in(read_yaml(path)))
    for value in ("[]", "[a,b]", "[]"):
        apply_overrides(path, [f"{key}={value}" for key in keys])
    assert list(lists_in(read_yaml(path))) == keys and len(keys) > 20 and read_yaml(path)["split"]["external"] == []


def test_a_gan_that_she_tuned_keeps_its_generator(earlier):
    apply_overrides(earlier.root / "params.yaml", ["cgan.size=128"])
    main(["init", str(earlier.root)])
    found = earlier.parameters
    assert (found.cgan.generator, found.cgan.steps, found.cgan.size) == ("paper", 300, 128)
    assert found.ctgan == DEFAULTS.ctgan and found.images == DEFAULTS.images
    assert found.sections == DEFAULTS.sections
