"""Turn the cohort's raw files into cases."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.ingest()
