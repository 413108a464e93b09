"""Small projects for tests: the repository's own parameters, on a tiny configuration."""

import contextlib
import functools
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from timm.models import register_model, vgg

from cxrfusion import Study
from cxrfusion.cohort.cases import Cases
from cxrfusion.commands.edits import change_parameters
from cxrfusion.models.registry import APPROACHES
from cxrfusion.models.sources import load_inputs, load_known, load_plan
from cxrfusion.pipeline.graph import stages
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.pipeline.storage import read_json
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.plan import Synthetic

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public cohorts are not in ../shared/data")

DEFAULTS = load_parameters(ROOT / "params.yaml")
EVERY_APPROACH = [*APPROACHES, "forest"]
TINY = {
    "approaches": EVERY_APPROACH,
    "estimators": {
        "forest": {"class": "sklearn.ensemble.RandomForestClassifier", "settings": {"n_estimators": 40}, "size": 32}
    },
    "simulate": {"patients": 240, "medications": 3, "film_size": 96},
    "split": {"folds": 2},
    "impute": {"trees": 5},
    "images": {"size": 64},
    "ctgan": {"steps": 20, "batch_size": 32, "width": 16},
    "cgan": {"size": 32, "steps": 3, "judge": "regnetx_002"},
    "hierarchical": {"size": 32, "small_size": 32, "hidden": 16, "epochs": 6},
    "risk": {"backbone": "vgg_tiny", "size": 32, "trees": 10, "inner_folds": 2},
    "cascade": {"size": 32, "filters": 8, "layers": [32], "epochs": 8},
    "joint": {"backbone": "regnetx_002", "size": 32, "clinical_blocks": [16], "epochs": 8, "clinical_epochs": 8},
    "ensemble": {
        "densenet": "regnetx_002",
        "size": 32,
        "descriptor_size": 48,
        "layers": [16],
        "batch_size": 32,
        "epochs": 10,
        "learning_rate": 0.001,
    },
    "stack": {"members": ["resnet18"], "plain_members": ["regnetx_002"], "size": 32, "trees": 20, "forest_trees": 8},
    "logistic": {"backbone": "resnet18", "size": 32},
    "clinical": {"variables": 5, "inner_folds": 2},
    "evaluation": {"resamples": 100},
    "refit": {"learning_curve": [0.5]},
}
STAGES = list(dict.fromkeys(stage.method for stage in stages(Layout(ROOT), DEFAULTS)))


default_cfgs = {"vgg_tiny": vgg.default_cfgs["vgg11"]}  # timm looks for this beside the constructor


@register_model
def vgg_tiny(pretrained=False, **options):
    """A VGG with 256 units in a dense layer. The real ones' 4,096 would take a sixth of the suite's time."""
    return vgg.VGG([16, "M", 32, "M", 32, "M"], options["num_classes"], options["in_chans"], mlp_ratio=1 / 16)


@functools.cache
def _tiny_parameters():
    with tempfile.TemporaryDirectory() as folder:
        change_parameters(TINY, path := Path(shutil.copy(ROOT / "params.yaml", folder)))
        return path.read_bytes()


@contextlib.contextmanager
def undrawn():
    """Figures are made but not rendered, which is a third of a tiny run."""
    blank = b'<svg xmlns="http://www.w3.org/2000/svg" width="1pt"/>'
    with (
        mock.patch("cxrfusion.report.style.save"),
        mock.patch("cxrfusion.report.page.rendered", return_value=blank),
        mock.patch("cxrfusion.report.manuscript.write_manuscript", lambda _, path: path.touch()),
    ):
        yield


class Project:
    """Runs chosen stages in this process, which spares each its imports."""

    def __init__(self, root):
        self.root, self.layout = Path(root), Layout(Path(root))

    @classmethod
    def new(cls, root, **changes):
        shutil.copytree(ROOT / "cohorts", Path(root) / "cohorts")
        Path(root, "params.yaml").write_bytes(_tiny_parameters())
        return cls(root).set(**changes) if changes else cls(root)

    def copy(self, root):
        return Project(shutil.copytree(self.root, root, symlinks=True))

    def set(self, **changes):
        change_parameters(changes, self.root / "params.yaml")
        return self

    @property
    def parameters(self):
        return load_parameters(self.root / "params.yaml")

    def run(self, first="plan", last="report", skip=(), drawn=False):
        study, chosen = Study(self.root), STAGES[STAGES.index(first) : STAGES.index(last) + 1]
        for stage in stages(self.layout, study.parameters):
            if stage.method in chosen and stage.method not in skip:
                with contextlib.nullcontext() if drawn else undrawn():
                    getattr(study, stage.method)(*filter(None, [stage.approach]))
        return self

    def fit(self):
        """From the plan to the scores, on the raw files that are there, without the figures."""
        with mock.patch("cxrfusion.report.curves.write_curves"):
            return self.run(last="evaluate", skip=("simulate", "explore", "audit", "samples"))

    @property
    def cases(self):
        return Cases.load(self.layout.cases)

    @property
    def folds(self):
        return load_folds(self.layout.folds)

    def metrics(self, name):
        return read_json(self.root / "metrics" / f"{name}.json")

    def predictions(self, approach):
        return pd.read_csv(self.root / "data/predictions" / f"{approach}.csv", dtype={"patient": str})

    @contextlib.contextmanager
    def raw_table(self):
        path = self.root / "data/raw/demo/clinical.csv"
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        yield table
        table.to_csv(path, index=False)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def first_fold(project, approach, **changes):
    layout, cases, fold = project.layout, project.cases, project.folds[0]
    config = load_plan(approach, layout).candidates[0].changed(**changes)
    inputs, made = (
        load_inputs(approach, config.modalities, len(cases), fold, layout),
        Synthetic.load(layout.synthetic, fold.name),
    )
    return config, load_known(cases, inputs, fold, 0, made if inputs.imputed else None), inputs.take(fold.test)
