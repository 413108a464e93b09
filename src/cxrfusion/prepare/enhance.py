"""The main paper's film preparation: crop, gamma, contrast, total-variation denoising, resize."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.restoration import denoise_tv_chambolle

from cxrfusion.pipeline.arrays import Pixels
from cxrfusion.pipeline.parameters import Images
from cxrfusion.prepare.contours import contoured
from cxrfusion.prepare.crop import chest_box
from cxrfusion.prepare.films import resize
from cxrfusion.prepare.lungs import dice, lung_mask
from cxrfusion.prepare.ribs import suppress_ribs


@dataclass(frozen=True)
class Enhanced:
    film: Pixels  # (size, size), as the models see it
    lungs: Pixels  # (size, size), 1 inside: the contour found here or, with `use_mask`, the cohort's own
    plain: Pixels  # (size, size), cropped and resized only
    area_kept: float  # by the crop, as a share of the original
    lung_kept: float  # by the crop, as a share of the cohort's mask; NaN without one
    dice: float  # of the contour against the cohort's mask; NaN without one


def enhance(original: Pixels, mask: Pixels | None, settings: Images, use_mask: bool = False) -> Enhanced:
    """The paper resizes last. Resizing before denoising costs a fraction, and makes the denoising
    equally strong whatever the scanner's resolution."""
    box = chest_box(original) if settings.crop else np.s_[:, :]
    film = plain = resize(original[box], settings.size)
    lungs, kept, overlap = contoured(film) if settings.contours == "network" else lung_mask(film), np.nan, np.nan
    if mask is not None and mask.any():
        own = resize(mask[box], settings.size)
        kept, overlap = mask[box].sum() / mask.sum(), dice(lungs, own)
        lungs = own if use_mask else lungs
    if settings.suppress_ribs and lungs.any():
        film = suppress_ribs(film, lungs)
    grey = (film.astype(np.float32) / 255) ** (1 / settings.gamma)
    grey = np.clip(grey.mean() + settings.contrast * (grey - grey.mean()), 0, 1)
    if settings.denoise:
        grey = denoise_tv_chambolle(grey, weight=settings.denoise)
    return Enhanced(
        cv2.convertScaleAbs(grey, alpha=255), lungs, plain, original[box].size / original.size, kept, overlap
    )
