"""Write the demo cohort's raw files."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.simulate()
