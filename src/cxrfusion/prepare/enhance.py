"""The main paper's film preparation: crop, gamma, contrast, total-variation denoising, resize."""

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage.restoration import denoise_tv_chambolle

from cxrfusion.core.arrays import Pixels
from cxrfusion.core.parameters import Images
from cxrfusion.core.runtime import spread
from cxrfusion.core.storage import atomic
from cxrfusion.prepare.crop import chest_box
from cxrfusion.prepare.films import FILMS, resize

LUNG_KEPT = 0.99  # a crop that keeps this share of a mask has not cut lung
_SHARD = 64


def enhance(film: Pixels, settings: Images) -> tuple[Pixels, tuple[slice, slice]]:
    """The (size, size) film that the models see, and the part of the original that it shows.

    The paper resizes last. Resizing before denoising costs a fraction, and makes the denoising
    equally strong whatever the scanner's resolution.
    """
    box = chest_box(film) if settings.crop else (slice(None), slice(None))
    grey = (resize(film[box], settings.size).astype(np.float32) / 255) ** (1 / settings.gamma)
    grey = np.clip(grey.mean() + settings.contrast * (grey - grey.mean()), 0, 1)
    if settings.denoise:
        grey = denoise_tv_chambolle(grey, weight=settings.denoise)
    return cv2.convertScaleAbs(grey, alpha=255), box


def _enhance_shard(cases: range, films: Path, masks: Path, settings: Images) -> list[tuple[Pixels, float, float]]:
    results = []
    with np.load(films) as originals, np.load(masks) as lungs:
        for name in map(str, cases):
            original = originals[name]
            film, box = enhance(original, settings)
            kept = lungs[name][box].sum() / lungs[name].sum() if name in lungs else np.nan
            results.append((film, original[box].size / original.size, kept))
    return results


def enhance_all(films: Path, masks: Path, folder: Path, settings: Images) -> dict[str, Any]:
    """Enhance every ingested film into `folder`, and measure the crop against the masks, if any."""
    with np.load(films) as originals:
        count = len(originals.files)
    shards = [range(start, min(start + _SHARD, count)) for start in range(0, count, _SHARD)]
    work = partial(_enhance_shard, films=films, masks=masks, settings=settings)
    area, kept = np.zeros(count), np.zeros(count)
    with atomic(folder, folder=True) as scratch:
        stack = np.lib.format.open_memmap(scratch / FILMS, "w+", np.uint8, (count, settings.size, settings.size))
        for shard, results in zip(shards, spread(work, shards, "Enhancing films"), strict=True):
            stack[shard], area[shard], kept[shard] = zip(*results, strict=True)
        stack.flush()
    kept = kept[~np.isnan(kept)]
    return {
        "films": count,
        "mean_area_kept": area.mean() if count else None,
        "films_with_mask": len(kept),
        "share_keeping_99_percent_of_lung": (kept >= LUNG_KEPT).mean() if len(kept) else None,
        "least_lung_kept": kept.min() if len(kept) else None,
    }
