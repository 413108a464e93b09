"""Where a project keeps things. dvc.yaml names the same paths."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the repository's own project files in `project`; an editable install reads them where they are.
TEMPLATE = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent.parent


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.params = root / "params.yaml"
        self.cohorts = root / "cohorts"
        self.metrics = root / "metrics"
        self.plots = root / "plots"

        # Git ignores everything below: it is, or derives from, single patients.
        self.data = data = root / "data"
        self.raw = data / "raw"
        self.demo = self.raw / "demo"
        self.given = data / "given"  # a table that was passed as a DataFrame
        self.plan = data / "plan"
        self.receipts = data / "receipts"
        self.cases = data / "cases"
        self.table = data / "table.parquet"
        self.films = data / "films.npz"
        self.masks = data / "masks.npz"
        self.looked = data / "looked.parquet"
        self.exclusions = data / "exclusions.csv"
        self.folds = data / "folds.json"
        self.imputed = data / "imputed"
        self.images = data / "images"
        self.ctgan = data / "ctgan"
        self.synthetic = data / "synthetic"
        self.inputs = data / "inputs"
        self.models = data / "models"
        self.predictions = data / "predictions"
        self.external = data / "external"  # the predictions for the external sites
        self.training = data / "training"
        self.errors = data / "errors.parquet"
        self.validation = data / "validation"
        self.report = data / "report"
        self.cache = data / "cache"

    def metric(self, name: str) -> Path:
        return self.metrics / f"{name}.json"

    def stamp(self, stage: str) -> Path:
        """`stage` is a name such as `split` or `train@NAME`."""
        return self.plan / f"{stage}.json"
