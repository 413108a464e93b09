"""What `Study.run` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cxrfusion.features.extractor import Weights
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import content_digest, read_json
from cxrfusion.request import Request

if TYPE_CHECKING:
    from cxrfusion.prediction.model import Model


@dataclass(frozen=True, eq=False)
class Result:
    scores: pd.DataFrame  # a row for each approach, with the columns of summary.json
    recommended: str | None  # as in verdict.json
    report: Path
    _layout: Layout = field(repr=False)
    _request: Request = field(repr=False)
    _digests: dict[str, str] = field(repr=False)  # of each model's folder, as this run left it

    @classmethod
    def of(cls, layout: Layout, request: Request) -> "Result":
        scores = pd.DataFrame(summary := read_json(layout.metric("summary"))).T.infer_objects().rename_axis("approach")
        digests = {name: content_digest(layout.models / name) for name in summary}
        recommended = read_json(layout.metric("verdict"))["recommended"]
        return cls(scores, recommended, layout.report / "index.html", layout, request, digests)

    def model(self, approach: Any) -> "Model":
        """By its name, or by the classifier that was passed to `run`."""
        from cxrfusion.models.saved import SavedModel
        from cxrfusion.prediction.model import Model

        name = next((name for name, given in self._request.classifiers.items() if given is approach), str(approach))
        if name not in self._digests:
            raise InputError(f"this run has no approach '{name}'. {suggestion(name, self._digests)}")
        folder, weights = self._layout.models / name, self._request.parameters.model.weights
        if content_digest(folder) != self._digests[name]:
            raise InputError(
                f"a later run has replaced or removed {folder}. Take a model before the next run, "
                "or give each run a folder of its own."
            )
        return Model(SavedModel.load(folder, Weights(folder=weights, root=self._layout.root), None, trusted=True))
