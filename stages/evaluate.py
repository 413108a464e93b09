"""Score every approach on the pooled out-of-fold predictions."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.evaluate()
