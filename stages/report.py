"""Write the report, and print the verdict."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.report()
