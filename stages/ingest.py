"""Turn the cohort's raw files into cases."""

from cxrfusion.cohort.description import load_description
from cxrfusion.cohort.ingest import ingest
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import scratch_beside, write_metrics

with stage() as parameters, scratch_beside(paths.DATA / "ingest", folder=True) as scratch:
    name = parameters.cohort
    found = ingest(name, load_description(name), parameters.target, paths.RAW / name, scratch, parameters.ingest)
    found.save()
    write_metrics(paths.METRICS / "cohort.json", found.counts, found.cases.simulated)
    print(found.account(), f"{paths.EXCLUSIONS} names everything that was left out.", sep="\n")
