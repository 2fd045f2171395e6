"""The outcome of one image's job."""

import logging
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from figureground.io.manifest import Manifest

_SUMMARY_FIELDS = "segments", "objects", "layers", "confidence", "cues", "fallback"

# A job returns its fallback notice in the result, so that the batch logs it once for all workers.
_is_in_job: ContextVar[bool] = ContextVar("is_in_job", default=False)
logging.getLogger("figureground.hub").addFilter(lambda _: not _is_in_job.get())


@dataclass(frozen=True)
class Result:
    """The outcome for one image. ``--json`` prints these fields."""

    input: str
    output: str | None
    status: str  #: "done", "current" (already up to date) or "failed"
    error: str | None = None
    segments: int | None = None
    layers: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    objects: int | None = None
    confidence: float | None = None  #: of the figure, from 0 to 1
    cues: str | None = None
    fallback: str | None = None  #: why ``cues="auto"`` ran without the backbone, if it did
    notes: list[str] = field(default_factory=list)  #: warnings, and files not written or removed


def make_stored_result(
    source: Path, output: Path | None, manifest: Manifest, notes: list[str]
) -> Result:
    """Return a result with status "done" and the summary in ``manifest``."""
    summary: dict[str, Any] = {name: manifest.summary.get(name) for name in _SUMMARY_FIELDS}
    if manifest.recipe != manifest.fingerprint and not summary["fallback"]:  # not stored by 0.3.0
        summary["fallback"] = "computed without the backbone; run `figureground fetch`"
    return Result(str(source), str(output) if output else None, "done", notes=notes, **summary)


def make_failed_result(source: Path, error: BaseException) -> Result:
    return Result(str(source), None, "failed", _format_message(error, source))


def log_first_fallback(results: Iterable[Result]) -> Iterator[Result]:
    """Yield ``results``, and log the fallback notice of the first that has one."""
    is_logged = False
    for result in results:
        if result.fallback and not is_logged:
            is_logged = True
            logging.getLogger("figureground").warning("figureground: %s", result.fallback)
        yield result


@contextmanager
def collect_notes(source: Path) -> Iterator[list[str]]:
    """Suppress the fallback notice, and append warnings to the yielded list on exit.

    ``catch_warnings`` is not thread-safe, so other threads than the main one show their warnings.
    """
    notes: list[str] = []
    with _is_in_job.set(True):
        if threading.current_thread() is not threading.main_thread():
            yield notes
            return
        with warnings.catch_warnings(record=True) as caught:
            yield notes
    notes.extend(dict.fromkeys(_format_message(warning.message, source) for warning in caught))


def _format_message(error: BaseException | str, source: Path) -> str:
    """Return one line that does not repeat the path ``source``."""
    if isinstance(error, OSError) and error.filename == str(source):
        return str(error.strerror).lower()
    return " ".join((str(error) or type(error).__name__).removeprefix(f"{source}: ").split())
