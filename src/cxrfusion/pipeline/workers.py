"""Spreading film shards and folds over this machine's cores or, where one is named, a Ray cluster."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import joblib

from cxrfusion.pipeline import cluster
from cxrfusion.pipeline.runtime import has_gpu, progress
from cxrfusion.pipeline.startup import collect_seldom

T = TypeVar("T")
R = TypeVar("R")
_LARGEST_SHARD = 64  # films


def _in_worker(work: Callable[[T], R], threads: int, item: T) -> R:
    collect_seldom()
    # joblib and Ray limit OpenMP and BLAS in their workers, but OpenCV has threads of its own.
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(threads)
    return work(item)


def _dispatch(work: Callable[[T], R], items: Iterable[T], count: int, alone: bool, accelerated: bool) -> Iterable[R]:
    if cluster.is_in_use() and count:
        return cluster.run(partial(_in_worker, work, 1), items, accelerated)
    workers = 1 if alone or (accelerated and has_gpu()) else min(joblib.cpu_count(), count)
    if workers <= 1:
        return map(work, items)
    # joblib restarts a worker whose memory has grown, as it does on importing torch, and loses nothing by it.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    task = joblib.delayed(partial(_in_worker, work, joblib.cpu_count() // workers))
    return joblib.Parallel(workers, return_as="generator", max_nbytes=None)(map(task, items))


def spread(
    work: Callable[[T], R], items: Sequence[T], title: str, alone: bool = False, accelerated: bool = False
) -> Iterator[R]:
    """Yield `work(item)` in order, from workers that between them use each core once.

    Without a cluster, work stays in this process if it is too slight to start workers for (`alone`), or if it can
    use a GPU (`accelerated`) and there is one. A cluster may run an item twice, so that must do no harm.
    """
    yield from progress(_dispatch(work, items, len(items), alone, accelerated), title, len(items))


def spread_shards(
    work: Callable[[T], Iterable[R]],
    count: int,
    shard: Callable[[slice], T],
    title: str,
    alone: bool = False,
    accelerated: bool = False,
    multiple: int = 1,
) -> Iterator[R]:
    """Like `spread`, for `count` items that travel in runs. `shard` makes a run only when a worker is ready for it."""
    size = min(_LARGEST_SHARD, multiple * max(1, math.ceil(count / multiple / 16)))
    shards = (shard(slice(start, start + size)) for start in range(0, count, size))
    done = _dispatch(work, shards, math.ceil(count / size), alone, accelerated)
    yield from progress(chain.from_iterable(done), title, count, after=3)


def _over_shard(work: Callable[[T], R], shard: list[T]) -> list[R]:
    return list(map(work, shard))


def spread_items(
    work: Callable[[T], R],
    items: Sequence[Any],
    title: str,
    alone: bool = False,
    read: Callable[[Any], T] = lambda item: item,
) -> Iterator[R]:
    """`spread_shards` for work on one item at a time. `read` loads an item, in this process, when its shard is due."""
    return spread_shards(
        partial(_over_shard, work), len(items), lambda part: list(map(read, items[part])), title, alone
    )
