"""The frame around every stage script."""

from collections.abc import Iterator
from contextlib import contextmanager

from cxrfusion.core.errors import plain_errors
from cxrfusion.core.parameters import Parameters, load_parameters


@contextmanager
def stage() -> Iterator[Parameters]:
    """Yield the validated parameters, and turn a user's mistake into one message."""
    with plain_errors():
        yield load_parameters()
