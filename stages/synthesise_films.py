"""Draw a film for each synthetic row."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.cgan()
