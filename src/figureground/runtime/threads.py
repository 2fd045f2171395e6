"""Run kernels in parallel.

Kernels release the GIL and process a range of rows, so a thread pool can run them. Unlike numba's
threading layer, the pool is safe after a fork and when called from several threads.
"""

import os
from bisect import bisect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any, cast

from figureground.runtime.arrays import Array
from figureground.runtime.cores import get_thread_count

# Work is measured in matrix entries visited.
#: The latency of waking a thread.
_WAKEUP_WORK = 70_000
#: With less work per thread, cache traffic can cost more than parallelism saves.
_MIN_WORK_PER_THREAD = 160_000
#: The fixed overhead of one row.
_WORK_PER_ROW = 16


def run_parallel_pair[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Like ``run_parallel``, for two tasks with different return types."""
    return cast(tuple[T, U], tuple(run_parallel(first, second)))


def run_parallel[T](*tasks: Callable[[], T]) -> list[T]:
    """Run independent ``tasks`` concurrently, and return their results in order."""
    if get_thread_count() == 1 or len(tasks) < 2:
        return [task() for task in tasks]
    futures = [_get_pool().submit(copy_context().run, task) for task in tasks[1:]]
    first_result = tasks[0]()
    # Run still-queued tasks in the calling thread, so that nested calls cannot deadlock the pool.
    inline_results = {
        future: task() for future, task in zip(futures, tasks[1:], strict=True) if future.cancel()
    }
    return [first_result] + [
        inline_results[future] if future in inline_results else future.result()
        for future in futures
    ]


def map_row_ranges[T](
    function: Callable[..., T],
    row_count: int,
    work: int,
    *arguments: Any,
    row_offsets: Array | None = None,
) -> list[T]:
    """Call ``function(start, stop, *arguments)`` on ranges that partition ``range(row_count)``.

    ``work`` is the total number of entries visited, and sets the number of ranges. If rows differ
    in length, ``row_offsets`` (a CSR ``indptr``) balances the ranges. Results are in row order.
    """
    if work < 2 * _MIN_WORK_PER_THREAD:
        return [function(0, row_count, *arguments)]
    range_count = min(get_thread_count(), row_count, work // _MIN_WORK_PER_THREAD)
    # The calling thread gets extra work, so that it finishes last and never has to be woken.
    extra = _WAKEUP_WORK / work
    fractions = [extra + (1 - extra) * index / range_count for index in range(1, range_count)]
    if row_offsets is None:
        splits = [int(row_count * fraction) for fraction in fractions]
    else:
        last_row, get_offset = row_count - 1, row_offsets.item

        def count_work_before(row: int) -> int:
            return int(get_offset(row) + _WORK_PER_ROW * row)

        splits = [
            bisect(range(last_row), fraction * count_work_before(last_row), key=count_work_before)
            for fraction in fractions
        ]
    ranges = pairwise([0, *splits, row_count])
    return run_parallel(*(partial(function, start, stop, *arguments) for start, stop in ranges))


@cache
def _get_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "figureground")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_pool.cache_clear)
