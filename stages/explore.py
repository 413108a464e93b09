"""Describe the patients."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.explore()
