"""model.json: what a folder of fold models was trained on, and the format that it is in."""

from pathlib import Path

from cxrfusion.approaches.setup import Job
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Description
from cxrfusion.core.documents import Section
from cxrfusion.core.parameters import DecisionRule, Images, Ingest, Parameters
from cxrfusion.core.storage import write_json
from cxrfusion.prepare.folds import Fold

FORMAT = 1
MANIFEST = "model.json"


class Manifest(Section):
    format: int = FORMAT
    approach: str
    skipped: str | None
    target: str
    tree: list[list[str]]
    decision: DecisionRule
    folds: list[str]
    description: Description
    ingest: Ingest
    images: Images

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump())


def describe_model(job: Job, cases: Cases, folds: list[Fold], parameters: Parameters) -> Manifest:
    return Manifest(
        approach=job.approach,
        skipped=job.skipped,
        target=cases.target,
        tree=[list(path) for path in cases.tree.paths],
        decision=job.decision,
        folds=[] if job.skipped else [fold.name for fold in folds],
        description=cases.description,
        ingest=parameters.ingest,
        images=parameters.images,
    )
