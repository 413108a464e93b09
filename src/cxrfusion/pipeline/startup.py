"""For the processes that are cxrfusion's own: stages, commands and workers."""

import atexit
import functools
import gc


@functools.cache
def collect_seldom() -> None:
    """torch and timm make a million objects that all stay. Searching them for garbage doubles the time to import
    them, and a last search at exit finds nothing that matters."""
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
