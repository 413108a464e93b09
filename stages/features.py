"""Gather what the approach named on the command line needs."""

import sys

from cxrfusion.commands.stage import stage

with stage() as study:
    study.features(sys.argv[1])
