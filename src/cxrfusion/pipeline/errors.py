"""How a run ends early: on a mistake that a user can mend, or when it is told to stop."""

import difflib
import io
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A fault in the user's files or settings. The message names the cause and the fix."""


def suggestion(word: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the nearest known word, or else lists the known ones."""
    words = list(known)
    if close := difflib.get_close_matches(word, words, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {listed(words, most)}."


def listed(words: list[str], most: int = 6) -> str:
    return ", ".join(words[:most]) + ", ..." * (len(words) > most)


def brief(error: Exception) -> str:
    """Another library's error, on one short line."""
    return " ".join(str(error).split())[:200]


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with one line, and no traceback, on a user's mistake or a refused file."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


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
