"""Gather what the approach named on the command line needs."""

import sys

from cxrfusion.approaches.gather import gather
from cxrfusion.approaches.setup import load_needs
from cxrfusion.core import paths
from cxrfusion.core.stage import stage

with stage():
    gather(load_needs(sys.argv[1]), paths.INPUTS / sys.argv[1] / "features")
