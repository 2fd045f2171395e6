"""Limit BLAS to one thread while the package's own threads run.

BLAS threads would busy-wait on the same cores, and make sums depend on the thread count.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _BlasState:
    """The process-wide limit, reference-counted across concurrent callers."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.caller_count = 0
        self.controller = ThreadpoolController().select(user_api="blas")
        self.limiter: Any = None

    def release_ownership(self) -> None:
        """Let other threads change the limit.

        The thread that last set OpenBLAS's limit owns it until it exits a ``with`` block, and
        threadpoolctl ignores other threads meanwhile.
        """
        with self.controller.limit():
            pass


_get_blas_state = cache(_BlasState)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread until the last concurrent caller exits."""
    state = _get_blas_state()
    with state.lock:
        state.caller_count += 1
        if state.caller_count == 1:
            state.limiter = state.controller.limit(limits=1)
            state.release_ownership()
    try:
        yield
    finally:
        with state.lock:
            state.caller_count -= 1
            if state.caller_count == 0:
                state.limiter.restore_original_limits()
                state.release_ownership()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_blas_state.cache_clear)
