"""Fit the recommended model again on less, for its added value, its learning curve and each site."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.refit()
