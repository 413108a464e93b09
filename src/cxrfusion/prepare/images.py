"""The images stage: every ingested film enhanced into stacks on disk."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cxrfusion.pipeline.arrays import Ints, Pixels
from cxrfusion.pipeline.cache import digest, remembered
from cxrfusion.pipeline.parameters import Images
from cxrfusion.pipeline.rows import row_writer
from cxrfusion.pipeline.stamps import code_stamp
from cxrfusion.pipeline.storage import atomic
from cxrfusion.pipeline.workers import spread_items
from cxrfusion.prepare.enhance import Enhanced, enhance
from cxrfusion.prepare.films import STACKS
from cxrfusion.prepare.lungs import every_film_has_mask

LUNG_KEPT = 0.99  # a crop that keeps this share of a mask has not cut lung
_WORTH_WORKERS = 200  # films


def _enhance_pair(pair: tuple[Pixels, Pixels | None], settings: Images, use_masks: bool) -> Enhanced:
    return enhance(*pair, settings, use_masks)


def _enhanced(
    films: Mapping[str, Pixels], masks: Mapping[str, Pixels], settings: Images, use_masks: bool, cache: Path | None
) -> Iterator[Enhanced]:
    def read(case: int) -> tuple[Pixels, Pixels | None]:
        return films[str(case)], masks.get(str(case))

    def compute(cases: Ints) -> Iterator[Enhanced]:
        work = partial(_enhance_pair, settings=settings, use_masks=use_masks)
        return spread_items(work, cases.tolist(), "Enhancing films", len(cases) < _WORTH_WORKERS, read)

    recipe = [settings.model_dump(), use_masks, code_stamp(__name__)]
    return remembered(cache, recipe, len(films), lambda case: digest(*read(case)), compute, vars, Enhanced)


def enhance_all(films: Path, masks: Path, folder: Path, settings: Images, cache: Path | None) -> dict[str, Any]:
    """Write the films and their lung masks into `folder`, and measure both against the cohort's masks, if any."""
    use_masks, measures = every_film_has_mask(films, masks), []
    with (
        np.load(films) as originals,
        np.load(masks) as lungs,
        atomic(folder, folder=True) as scratch,
        ExitStack() as opened,
    ):
        count = len(originals)
        writers = [opened.enter_context(row_writer(scratch / name, count)) for name in STACKS]
        for each in _enhanced(originals, lungs, settings, use_masks, cache):
            for write, pixels in zip(writers, (each.film, each.lungs, each.plain), strict=True):
                write(pixels)
            measures.append((float(each.area_kept), float(each.lung_kept), float(each.dice)))
    area, kept, dice = np.array(measures).reshape(-1, 3).T
    masked = ~np.isnan(kept)
    found: dict[str, Any] = {"films": count, "films_with_mask": masked.sum()} | (
        {"mean_area_kept": area.mean()} if count else {}
    )
    if masked.any():
        found["cohort_masks_used"] = use_masks
        found["share_keeping_99_percent_of_lung"] = (kept[masked] >= LUNG_KEPT).mean()
        found |= {"least_lung_kept": kept[masked].min(), "mean_dice": dice[masked].mean()}
    return found
