"""Crop and enhance every film."""

from cxrfusion.commands.stage import stage

with stage() as study:
    study.images()
