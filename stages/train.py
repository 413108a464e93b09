"""Fit the approach named on the command line on every fold."""

import sys

from cxrfusion.commands.stage import stage

with stage() as study:
    study.train(sys.argv[1])
