"""Impute, scale and reduce the table on each fold."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.impute()
