"""The device, its precision, seeds and progress."""

import ctypes
import functools
import os
import platform
import shutil
import sys
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from tqdm import tqdm

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
_MALLOC_TRIM_THRESHOLD, _MALLOC_MMAP_THRESHOLD = -1, -3


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed of its own for each purpose, so that no result depends on the order of the work."""
    words = [zlib.crc32(str(part).encode()) for part in purpose]
    return int(np.random.SeedSequence([seed, *words]).generate_state(1)[0] >> 1)


@functools.cache
def device() -> "torch.device":
    import torch

    if platform.libc_ver()[0] == "glibc":
        # glibc hands each freed activation back to the kernel, and faulting it in again costs up to a third.
        for option in (_MALLOC_TRIM_THRESHOLD, _MALLOC_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 256 * 1024**2)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16() -> bool:
    """Whether the device computes in bfloat16 itself. Emulated, it is many times slower than float32."""
    import torch

    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(bfloat16: bool | None = None) -> "torch.autocast":
    """By default, wherever the device has it."""
    import torch

    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16() if bfloat16 is None else bfloat16)


def seed_torch(seed: int) -> None:
    import torch

    # cuBLAS repeats its sums only with a fixed workspace.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(seed)


def progress(items: Iterable[T], title: str, total: int | None = None, after: float = 1) -> Iterable[T]:
    """A bar on a terminal; a line now and then in a log. Work that ends within `after` seconds shows nothing."""
    return tqdm(items, title, total, delay=after, leave=False, mininterval=0.2 if sys.stderr.isatty() else 15)


def has_gpu() -> bool:
    # Without the driver's own tool there is none, and torch need not be imported to find that out.
    return shutil.which("nvidia-smi") is not None and device().type == "cuda"
