"""Run a segmentation batch."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from figureground.batch.coco import update_coco_file
from figureground.batch.job import SlideJob, run_job, run_slide_job
from figureground.batch.options import Options, parse_options
from figureground.batch.plan import Plan, plan_batch
from figureground.batch.results import Result, log_first_fallback, make_failed_result
from figureground.batch.tasks import ProgressTracker, ignore_progress, iter_outcomes
from figureground.runtime.cores import get_thread_count


def segment_files(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    executor: Executor | None = None,
    **options: Any,
) -> list[Result]:
    """Segment files and directories as the command does, and return one result per image.

    A result has the fields that ``--json`` prints: ``input``, ``output``, ``status`` ("done",
    "current" or "failed"), ``error``, and a summary of the scene. Results are sorted by ``input``.

    ``executor`` is any ``concurrent.futures`` executor whose workers share this file system.
    ``options`` are those of the command, such as ``mask="mask.png"`` or ``export=["coco"]``.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    plan = plan_batch([Path(path) for path in paths], Path(output))
    return sorted(run_jobs(plan, parse_options(options), executor), key=lambda result: result.input)


def run_jobs(
    plan: Plan,
    options: Options,
    executor: Executor | None,
    track: ProgressTracker = ignore_progress,
) -> Iterator[Result]:
    """Yield the results in completion order, then update ``coco.json``."""
    statuses = set()
    for result in log_first_fallback(_iter_results(plan, options, executor, track)):
        statuses.add(result.status)
        yield result
    if statuses != {"failed"}:  # a misspelled input must not even change the relative file names
        update_coco_file(plan.inputs, "coco" in options.export, "done" in statuses)


def _iter_results(
    plan: Plan, options: Options, executor: Executor | None, track: ProgressTracker
) -> Iterator[Result]:
    yield from (make_failed_result(path, error) for path, error in plan.inputs.unreadable.items())
    thread_count = 1 if executor else get_thread_count()
    jobs = {
        source: partial(run_job, source, directory, options, thread_count)
        for source, directory in plan.result_directories.items()
    }
    slide_jobs = []
    for source, outcome in iter_outcomes(jobs, executor):
        if isinstance(outcome, SlideJob):
            slide_jobs.append(outcome)
        else:
            yield outcome if isinstance(outcome, Result) else make_failed_result(source, outcome)

    def run_tasks(tasks: Iterable[Callable[[], None]], title: str) -> None:
        indexed_tasks = dict(enumerate(tasks))
        with closing(iter_outcomes(indexed_tasks, executor)) as outcomes:
            for _, error in track(outcomes, len(indexed_tasks), title):
                if error:
                    raise error

    yield from (run_slide_job(job, options, run_tasks, thread_count) for job in slide_jobs)
