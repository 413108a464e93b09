"""Crop and enhance every film."""

from cxrfusion.cohort.description import load_description
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.images import enhance_all

with stage() as parameters:
    found = enhance_all(paths.FILMS, paths.MASKS, paths.IMAGES, parameters.images)
    write_metrics(paths.METRICS / "images.json", found, load_description(parameters.cohort).simulated)
    if found.get("cohort_masks_used") is False:
        print(f"Only {found['films_with_mask']} of {found['films']} films have a mask, so all get automatic contours.")
