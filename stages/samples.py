"""Draw what preparation and synthesis made, for the first fold."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.samples()
