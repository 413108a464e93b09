"""The frame around every stage script."""

from collections.abc import Iterator
from contextlib import contextmanager

from cxrfusion.core import cluster
from cxrfusion.core.errors import plain_errors, unwinding
from cxrfusion.core.parameters import Parameters, load_parameters
from cxrfusion.core.startup import collect_seldom


@contextmanager
def stage() -> Iterator[Parameters]:
    """Yield the validated parameters, let work go to a cluster, and turn a user's mistake into one message."""
    collect_seldom()
    with plain_errors(), unwinding(), cluster.allowed():
        yield load_parameters()
