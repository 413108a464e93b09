"""Running a stage's work as Ray tasks. Every node must see the project at the same path."""

import logging
import os
import socket
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from cxrfusion.pipeline.errors import InputError, brief

T = TypeVar("T")
R = TypeVar("R")
_SHARED: ContextVar[Path | None] = ContextVar("shared", default=None)
_RETRIES = 5  # of a task whose worker or node died


@contextmanager
def allowed(shared: Path) -> Iterator[None]:
    """Within this block, RAY_ADDRESS is heeded. Outside it, as in `predict`, files may be on this machine only.

    `shared` is a folder of the project.
    """
    token = _SHARED.set(shared)
    try:
        yield
    finally:
        _SHARED.reset(token)


def is_in_use() -> bool:
    return bool(_SHARED.get() and os.environ.get("RAY_ADDRESS"))


def _connect(address: str) -> Any:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if host in ("127.0.0.1", "localhost"):  # or Ray would look for this machine's outside address, and use that
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError("RAY_ADDRESS is set, but Ray is not installed. Install cxrfusion[ray], or unset it.") from None
    if not ray.is_initialized():
        try:  # first, since Ray itself would keep trying for many minutes
            if address != "auto":
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, ValueError):
            raise InputError(
                f"RAY_ADDRESS is '{address}', but no cluster answers there. Set it to the "
                "head's HOST:PORT, or unset it."
            ) from None
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # a wrong token, another version of Ray, or no node on this machine
            raise InputError(f"the Ray cluster at {address} refused the run: {brief(error)}") from None
    return ray


def _task(work: Callable[[T], R], item: T, witness: Path) -> R:
    if not witness.exists():
        raise InputError(
            f"the node {socket.gethostname()} does not share {witness.parent}. Mount it there, at the same path."
        )
    return work(item)


def run(work: Callable[[T], R], items: Iterable[T], accelerated: bool) -> Iterator[R]:
    """Yield the results in order. Only a few items for each core are under way at once, which bounds the memory."""
    ray = _connect(os.environ["RAY_ADDRESS"])
    resources = ray.cluster_resources()
    gpus = int(accelerated and resources.get("GPU", 0) > 0)
    task = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=_RETRIES)(_task)
    # A node with a copy of the project of its own would read old inputs, and write where nobody looks.
    witness = Path(str(_SHARED.get()), f"{uuid.uuid4().hex}.partial")
    witness.touch()
    shared, due = ray.put(work), deque[Any]()
    try:
        for item in items:
            due.append(task.remote(shared, item, witness))
            if len(due) > 4 * resources.get("CPU", 1):
                yield ray.get(due.popleft())
        while due:
            yield ray.get(due.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise InputError(f"the Ray cluster could not finish the work: {brief(error)}") from None
    finally:
        witness.unlink()
        for each in due:
            ray.cancel(each)
