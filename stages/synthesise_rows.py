"""Make each fold's synthetic rows."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.ctgan()
