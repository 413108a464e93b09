"""Check the parameters against the cohort, and resolve what each approach needs."""

from cxrfusion.approaches.plan import write_plan
from cxrfusion.cohort.description import load_description, require_files
from cxrfusion.core import paths
from cxrfusion.core.stage import stage

with stage() as parameters:
    description = load_description(parameters.cohort)
    description.target_name(parameters.target)
    if paths.RAW / parameters.cohort != paths.DEMO:  # which a later stage writes
        require_files(description, paths.RAW / parameters.cohort)
    write_plan(parameters, description, paths.PLAN)
