"""Look for shortcuts to the label."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.audit()
