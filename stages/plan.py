"""Check the parameters against the cohort, and stamp each stage with what it depends on."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.plan()
