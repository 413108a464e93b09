"""Write the demo cohort's raw files."""

from cxrfusion.cohort.simulate.export import simulate
from cxrfusion.core import paths
from cxrfusion.core.stage import stage

with stage() as parameters:
    simulate(parameters.simulate, paths.DEMO)
