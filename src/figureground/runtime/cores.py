"""The number of threads that one call may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from figureground.runtime.cgroups import read_cpu_quota

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def get_thread_count() -> int:
    """Return the count set by ``limit_threads``, or else the number of usable cores.

    The CPU affinity, the cgroup quota and ``OMP_NUM_THREADS`` each limit the usable cores.
    """
    if limit := _thread_limit.get():
        return limit
    core_count = math.ceil(min(os.process_cpu_count() or 1, read_cpu_quota()))
    requested = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(core_count, int(requested))) if requested.isdigit() else core_count


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use ``count`` threads in this context, for example when workers share the cores."""
    with _thread_limit.set(count):
        yield
