"""Deal the patients into folds."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.split()
