"""Look for shortcuts to the label."""

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_json
from cxrfusion.evaluation.audit import audit
from cxrfusion.prepare.films import Films

with stage() as parameters:
    checks = audit(Cases.load(), pd.read_parquet(paths.TABLE), Films.load(), parameters.audit, parameters.seed)
    write_json(paths.METRICS / "audit.json", checks, digits=6)
