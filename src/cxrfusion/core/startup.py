"""For the processes that are cxrfusion's own: stages, commands and workers."""

import atexit
import functools
import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@functools.cache
def collect_seldom() -> None:
    """torch and timm make a million objects that all stay. Searching them for garbage doubles the time to import
    them, and a last search at exit finds nothing that matters."""
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)


@contextmanager
def unwinding() -> Iterator[None]:
    """Within this block, being told to stop unwinds like Ctrl-C, so that working copies of films are removed."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [each for each in stops if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)
