"""Check the parameters against the cohort, see what has changed on disk, and resolve what each approach needs."""

from cxrfusion.approaches.leftovers import remove_dropped
from cxrfusion.approaches.plan import write_plan
from cxrfusion.cohort.description import load_description
from cxrfusion.cohort.simulate.folder import void_stale_receipt
from cxrfusion.core import paths
from cxrfusion.core.stage import stage

with stage() as parameters:
    description = load_description(parameters.cohort)
    description.target_name(parameters.target)
    write_plan(parameters, description, paths.PLAN)
    void_stale_receipt(paths.DEMO)
    remove_dropped(parameters.approaches)
