"""The features stage: all that one approach needs, in a folder that changes only when that does."""

import shutil

from cxrfusion.features.extract import stream
from cxrfusion.features.weights import pin
from cxrfusion.models.configuration import TRUNKS, FeaturePlan
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.rows import row_writer
from cxrfusion.pipeline.storage import atomic, write_json
from cxrfusion.prepare.films import Films


def gather(approach: str, plan: FeaturePlan, layout: Layout) -> None:
    weights = plan.weights.under(layout.root)
    trunks = {name: pin(name, weights) for name in plan.networks}
    with atomic(layout.inputs / approach, folder=True) as scratch:
        write_json(scratch / TRUNKS, trunks)
        for unpinned in plan.extractors:
            extractor = unpinned.model_copy(update={"trunk": unpinned.trunk and trunks[unpinned.trunk.name]})
            films = Films.load(layout.images)
            with row_writer(scratch / f"{extractor.key}.npy", len(films)) as write:
                for row in stream(extractor, films, weights, layout.cache):
                    write(row)
        if plan.imputed:
            shutil.copytree(layout.imputed, scratch, dirs_exist_ok=True)
