"""The images stage: every ingested film enhanced into one stack on disk."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cxrfusion.core.parameters import Images
from cxrfusion.core.runtime import shards, spread
from cxrfusion.core.storage import atomic
from cxrfusion.prepare.enhance import Enhanced, enhance
from cxrfusion.prepare.films import STACKS
from cxrfusion.prepare.lungs import every_film_has_mask

LUNG_KEPT = 0.99  # a crop that keeps this share of a mask has not cut lung
_WORTH_WORKERS = 200  # films


def _enhance_shard(cases: range, films: Path, masks: Path, settings: Images, use_masks: bool) -> list[Enhanced]:
    with np.load(films) as originals, np.load(masks) as lungs:
        return [enhance(originals[name], lungs.get(name), settings, use_masks) for name in map(str, cases)]


def enhance_all(films: Path, masks: Path, folder: Path, settings: Images) -> dict[str, Any]:
    """Write the films and their lung masks into `folder`, and measure both against the cohort's masks, if any."""
    with np.load(films) as originals:
        count = len(originals.files)
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, settings.size, settings.size)}
    use_masks = every_film_has_mask(films, masks)
    work = partial(
        _enhance_shard, films=films.absolute(), masks=masks.absolute(), settings=settings, use_masks=use_masks
    )
    measures = []
    # Written in order, not mapped: on a full disk a mapped file kills the process without a word.
    with atomic(folder, folder=True) as scratch, ExitStack() as opened:
        files = [opened.enter_context((scratch / name).open("wb")) for name in STACKS]
        for file in files:
            np.lib.format.write_array_header_1_0(file, header)
        for shard in spread(work, shards(count), "Enhancing films", alone=count < _WORTH_WORKERS):
            for each in shard:
                for file, pixels in zip(files, (each.film, each.lungs, each.plain), strict=True):
                    file.write(pixels.tobytes())
                measures.append((each.area_kept, each.lung_kept, each.dice))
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
