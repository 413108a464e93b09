"""Where a project keeps things, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

PARAMS = Path("params.yaml")
COHORTS = Path("cohorts")
METRICS = Path("metrics")
PLOTS = Path("plots")

# Git ignores everything below: it is, or derives from, single patients.
DATA = Path("data")
RAW = DATA / "raw"
DEMO = RAW / "demo"
PLAN = DATA / "plan"
CASES = DATA / "cases"
TABLE = DATA / "table.parquet"
FILMS = DATA / "films.npz"
MASKS = DATA / "masks.npz"
EXCLUSIONS = DATA / "exclusions.csv"
FOLDS = DATA / "folds.json"
IMPUTED = DATA / "imputed"
IMAGES = DATA / "images"
CTGAN = DATA / "ctgan"
INPUTS = DATA / "inputs"
SYNTHETIC = INPUTS / "hierarchical" / "synthetic"
MODELS = DATA / "models"
PREDICTIONS = DATA / "predictions"
TRAINING = DATA / "training"
REPORT = DATA / "report"
CACHE = DATA / "cache"
