"""Small projects for tests: the repository's own stages and parameters, on a tiny configuration."""

import contextlib
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml
from imports import ROOT

from cxrfusion.commands.preset import change_parameters
from cxrfusion.core.parameters import load_parameters
from cxrfusion.core.storage import read_json

SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public cohorts are not in ../shared/data")

DEFAULTS = load_parameters(ROOT / "params.yaml")
TINY = {
    "simulate": {"patients": 240, "medications": 3, "film_size": 96},
    "split": {"folds": 2},
    "impute": {"trees": 5},
    "images": {"size": 64},
    "ctgan": {"steps": 20, "batch_size": 32, "width": 16},
    "cgan": {"size": 32, "steps": 10},
    "hierarchical": {"size": 32, "small_size": 32, "hidden": 16, "epochs": 6},
    "risk": {"backbone": "vgg11", "size": 32, "trees": 10, "inner_folds": 2},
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
    "stack": {"members": ["resnet18"], "plain_members": ["regnetx_002"], "size": 32, "trees": 20},
    "logistic": {"size": 32},
    "evaluation": {"resamples": 100},
}
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]


class Project:
    """Runs stage scripts in this process, in dvc.yaml's order, which spares each its imports."""

    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def new(cls, root, **changes):
        shutil.copytree(ROOT / "cohorts", Path(root) / "cohorts")
        shutil.copy(ROOT / "params.yaml", root)
        return cls(root).set(**TINY).set(**changes)

    def copy(self, root):
        return Project(shutil.copytree(self.root, root, symlinks=True))

    def set(self, **changes):
        change_parameters(changes, self.root / "params.yaml")
        return self

    @property
    def parameters(self):
        return load_parameters(self.root / "params.yaml")

    def run(self, first="plan", last="report", skip=()):
        names = list(STAGES)
        for name in names[names.index(first) : names.index(last) + 1]:
            script = ROOT / STAGES[name].get("do", STAGES[name])["cmd"].split()[1]
            for item in () if name in skip else self.parameters.approaches if "do" in STAGES[name] else [""]:
                with contextlib.chdir(self.root), mock.patch.object(sys, "argv", [str(script), item]):
                    runpy.run_path(str(script))
        return self

    def fit(self):
        """From the plan to the summary, on the raw files that are there, without the figures."""
        return self.run(last="evaluate", skip=("simulate", "explore", "audit", "samples"))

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
