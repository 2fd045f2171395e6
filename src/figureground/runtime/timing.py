"""Wall-clock time of the pipeline's stages."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_timings: ContextVar[dict[str, float] | None] = ContextVar("stage_timings", default=None)


@contextmanager
def collect_stage_timings() -> Iterator[dict[str, float]]:
    """Yield a dictionary that receives the seconds of every ``time_stage`` in this context."""
    with _timings.set(timings := dict[str, float]()):
        yield timings


@contextmanager
def time_stage(name: str) -> Iterator[None]:
    """Add the duration of the block to the total of stage ``name``."""
    start_time = time.perf_counter()
    yield
    elapsed = time.perf_counter() - start_time
    if (timings := _timings.get()) is not None:
        timings[name] = round(timings.get(name, 0) + elapsed, 4)
