"""Show what each fitted model relies on."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.explain()
