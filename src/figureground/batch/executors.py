"""The command's executors: local worker processes, or a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from figureground.runtime.cores import get_thread_count
from figureground.runtime.limits import get_available_memory
from figureground.runtime.process import tune_interpreter

_BYTES_PER_WORKER = 8e8  #: for an ordinary photo
_MIN_JOBS_PER_WORKER = 4  #: amortizes a worker's start-up time
_SCHEDULER_TIMEOUT_SECONDS = 10
_logger = logging.getLogger("figureground")


@contextmanager
def open_local_executor(
    job_count: int, bytes_per_worker: float = _BYTES_PER_WORKER
) -> Iterator[Executor | None]:
    """Start up to one process per core, within the memory. Yield None for fewer than two."""
    worker_count = int(
        min(
            get_thread_count(),
            job_count // _MIN_JOBS_PER_WORKER,
            get_available_memory() / bytes_per_worker,
        )
    )
    if worker_count < 2:
        yield None
        return
    pool = WorkerPool(worker_count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class WorkerPool(Executor):
    """A process pool that replaces a dead worker without affecting the other workers' jobs.

    Each worker is a ``ProcessPoolExecutor`` of size 1, because one dead process breaks a whole
    executor, and because Windows limits an executor to 61 processes.
    """

    def __init__(self, worker_count: int) -> None:
        self._dispatcher = ThreadPoolExecutor(worker_count)
        self._idle_workers = SimpleQueue[Executor]()
        for _ in range(worker_count):
            self._idle_workers.put(_create_worker())

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._dispatcher.submit(self._run_job, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._dispatcher.shutdown(wait, cancel_futures=cancel_futures)
        with ThreadPoolExecutor() as threads:  # concurrently, since each process is slow to exit
            while not self._idle_workers.empty():
                threads.submit(self._idle_workers.get().shutdown)

    def _run_job[T](self, job: Callable[[], T]) -> T:
        worker = self._idle_workers.get()
        try:
            for _ in range(2):  # retry once: the worker may have died for an unrelated reason
                with suppress(BrokenExecutor):
                    return worker.submit(job).result()
                worker.shutdown()
                worker = _create_worker()
            raise RuntimeError("the worker process died twice; it may be out of memory")
        finally:
            self._idle_workers.put(worker)


def _create_worker() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialize_worker)


def _initialize_worker() -> None:
    """Ignore SIGINT, which the parent process handles, and exit when the parent does."""
    tune_interpreter()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()


@contextmanager
def open_dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler requires Dask: install figureground with its [dask] extra"
        ) from None
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)  # they log tracebacks
    client_class: Any = Client
    try:
        client = client_class(address, timeout=_SCHEDULER_TIMEOUT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"failed to connect to a Dask scheduler at {address}") from None
    finished = threading.Event()
    threading.Thread(target=_watch_workers, args=(client, address, finished), daemon=True).start()
    try:
        yield client.get_executor(pure=False)
    finally:
        finished.set()
        if client.status != "running":
            _logger.warning(
                "figureground: lost the scheduler at %s; run the same command to resume", address
            )
        client.close()


def _watch_workers(client: Any, address: str, finished: threading.Event) -> None:
    """Warn when the cluster has no workers. The batch keeps waiting, since it may scale up."""
    had_workers = True
    with suppress(Exception):  # a lost scheduler is reported when the jobs end
        while not finished.wait(1):
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                _logger.warning(
                    "figureground: the scheduler has no workers; waiting for one, "
                    "such as `dask worker %s`",
                    address,
                )
            had_workers = has_workers
