"""Mistakes that a user can mend, and how they reach her."""

import difflib
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A fault in the user's files or settings. The message names the cause and the fix."""


def suggestion(word: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the nearest known word, or else lists the known ones."""
    words = list(known)
    if close := difflib.get_close_matches(word, words, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(words[:most])}{', ...' if len(words) > most else ''}."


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
