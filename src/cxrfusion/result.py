"""What `Study.run` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cxrfusion.features.extractor import Weights
from cxrfusion.models.plan import configure
from cxrfusion.models.registry import create
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import content_digest, read_json
from cxrfusion.request import Request

if TYPE_CHECKING:
    from cxrfusion.prediction.model import Model


def _state(name: str, layout: Layout, request: Request) -> object:
    approach = create(configure(name, request.parameters, [], request.classifiers.get(name)))
    return content_digest(layout.models / name), approach.fingerprint()


@dataclass(frozen=True, eq=False)
class Result:
    scores: pd.DataFrame  # a row for each approach, with the columns of summary.json
    recommended: str | None  # as in verdict.json
    report: Path
    _layout: Layout = field(repr=False)
    _request: Request = field(repr=False)
    _digests: dict[str, object] = field(repr=False)  # each model's `_state`, as this run left it

    @classmethod
    def of(cls, layout: Layout, request: Request) -> "Result":
        scores = pd.DataFrame(summary := read_json(layout.metric("summary"))).T.infer_objects().rename_axis("approach")
        digests = {name: _state(name, layout, request) for name in summary}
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
        if _state(name, self._layout, self._request) != self._digests[name]:
            raise InputError(
                f"a later run has replaced or removed {folder}, or its code has changed. "
                "Take a model straight after its run, or give each run a folder of its own."
            )
        return Model(SavedModel.load(folder, Weights(folder=weights, root=self._layout.root), None, trusted=True))
