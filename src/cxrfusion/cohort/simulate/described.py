"""The demo's description, as it must be for the files that the simulator is asked to write."""

from dataclasses import replace

from cxrfusion.cohort.description import Cohort
from cxrfusion.cohort.sources import Measurements
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Parameters

_LABS = Measurements(table=["labs.csv"], time="drawn", name="test", value="result", window_hours=(-24, 24))


def cohort_named(name: str, layout: Layout, parameters: Parameters) -> Cohort:
    cohort = Cohort.named(name, layout)
    if cohort.folder != layout.demo or not parameters.simulate.timed_labs:
        return cohort
    own = cohort.description
    numeric = [each for each in own.features.numeric if not each.startswith("lab_")]
    changes = {
        "features": own.features.model_copy(update={"numeric": numeric}),
        "measurements": own.measurements or [_LABS],
    }
    return replace(cohort, description=own.model_copy(update=changes))
