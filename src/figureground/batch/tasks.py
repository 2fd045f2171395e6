"""Run independent tasks in this process or on an executor."""

import itertools
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

#: ``run_tasks(tasks, title)`` runs every task and raises the first error.
type TaskRunner = Callable[[Iterable[Callable[[], None]], str], None]
#: ``track(items, total, title)`` yields ``items`` and may show a progress bar.
type ProgressTracker = Callable[[Iterable[Any], int, str], Iterable[Any]]

#: Bounds the memory of a long batch, in this process and on a scheduler.
_MAX_PENDING_TASKS = 512


def ignore_progress[T](items: Iterable[T], total: int, title: str) -> Iterable[T]:
    return items


def iter_outcomes[K, T](
    tasks: Mapping[K, Callable[[], T]], executor: Executor | None
) -> Generator[tuple[K, T | BaseException]]:
    """Yield each task's key with its result or the executor's error, in completion order."""
    if executor is None:
        yield from ((key, task()) for key, task in tasks.items())
        return
    unsubmitted = iter(tasks.items())
    pending: dict[Future[T], K] = {}
    lost_error = RuntimeError("not processed, because the workers were lost")
    try:
        while True:
            for key, task in itertools.islice(unsubmitted, _MAX_PENDING_TASKS - len(pending)):
                try:
                    pending[executor.submit(task)] = key
                except Exception:  # the error of a broken executor depends on its type
                    yield key, lost_error
            if not pending:
                break
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                error = lost_error if future.cancelled() else future.exception()
                yield pending.pop(future), error or future.result()
        yield from ((key, lost_error) for key, _ in unsubmitted)
    finally:
        for future in pending:
            future.cancel()
