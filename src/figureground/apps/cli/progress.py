"""Progress bars and result lines for the batch subcommands."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from figureground.apps.cli.common import print_error, print_line

if TYPE_CHECKING:
    from figureground.batch.discovery import Inputs
    from figureground.batch.results import Result
    from figureground.batch.tasks import ProgressTracker

_STATUS_LABELS = {"done": "processed", "current": "up to date", "failed": "failed"}


def add_inputs_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="PATH", help="image files, or directories of them"
    )


def add_json_argument(add_argument: Callable[..., object]) -> None:
    add_argument(
        "--json",
        action="store_true",
        dest="as_json",
        help="print one JSON line per image, with timings",
    )


def print_results(
    inputs: Inputs,
    run_batch: Callable[[ProgressTracker], Iterable[Result]],
    title: str,
    format_result: Callable[[Result], str | None],
    as_json: bool,
) -> list[Result]:
    """Print the skipped paths, then each result as it arrives. Return the results."""
    for path, reason in inputs.skipped.items():
        print_error(f"{path}: skipped: {reason}")
    results = []
    with _open_progress_tracker() as track:
        for result in track(run_batch(track), len(inputs.images) + len(inputs.unreadable), title):
            results.append(result)
            for message in filter(None, [result.error, *result.notes]):
                print_error(f"{result.input}: {message}")
            if as_json:
                print_line(json.dumps(vars(result)))
            elif not result.error and (line := format_result(result)):
                print_line(line)
    return results


def print_totals(inputs: Inputs, results: list[Result], as_json: bool) -> int:
    """Print the count of each status, and return the exit status."""
    counts = Counter(result.status for result in results)
    totals = ", ".join(f"{counts[status]} {label}" for status, label in _STATUS_LABELS.items())
    print_line(f"{totals}, {len(inputs.skipped)} skipped", sys.stderr if as_json else sys.stdout)
    return int(counts["failed"] > 0)


@contextmanager
def _open_progress_tracker() -> Iterator[ProgressTracker]:
    """On a terminal, show a progress bar for each sequence of more than one item."""
    if not sys.stderr.isatty():
        yield lambda items, total, title: items
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:

        def track_items[T](items: Iterable[T], total: int, title: str) -> Iterator[T]:
            task_id = progress.add_task(title, total=total, visible=total > 1)
            yield from progress.track(items, total, task_id=task_id)
            progress.remove_task(task_id)

        yield track_items
