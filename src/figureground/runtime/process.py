"""Interpreter settings for the command and its workers. The library never applies them."""

import atexit
import gc
import os
import sys


def tune_interpreter() -> None:
    """Reduce start-up and exit time. Call this before importing NumPy."""
    # Importing numba and SciPy creates 450,000 long-lived objects. Scanning them for cycles, during
    # import and again at exit, would take 10% of a command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # A thread that returns from NumPy waits this long for the GIL; the default is 5 ms.
    sys.setswitchinterval(1e-4)
    # BLAS is limited to one thread anyway, and its other threads would busy-wait at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
