"""Where work runs: device, workers, seeds and progress."""

import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import joblib
import numpy as np
from tqdm import tqdm

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
R = TypeVar("R")


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed of its own for each purpose, so that no result depends on the order of the work."""
    words = [zlib.crc32(str(part).encode()) for part in purpose]
    return int(np.random.SeedSequence([seed, *words]).generate_state(1)[0] >> 1)


def device() -> "torch.device":
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed_torch(seed: int) -> None:
    import torch

    # cuBLAS repeats its sums only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(seed)


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal; a line now and then in a log. Quick work shows nothing."""
    return tqdm(items, title, total, delay=1, mininterval=0.2 if sys.stderr.isatty() else 15)


def spread(work: Callable[[T], R], items: Sequence[T], title: str, threads: bool = False) -> Iterator[R]:
    """Yield `work(item)` in order, using every core once. `threads` suits work that releases the GIL."""
    on_gpu = "torch" in sys.modules and device().type == "cuda"
    workers = 1 if on_gpu and not threads else max(1, min(joblib.cpu_count(), len(items)))
    run = joblib.Parallel(workers, backend="threading" if threads else "loky", return_as="generator")
    yield from progress(run(joblib.delayed(work)(item) for item in items), title, len(items))
