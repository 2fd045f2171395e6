"""Run a cut-out batch."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

from figureground.batch.cutout.options import CutoutOptions
from figureground.batch.cutout.store import Destination, find_reusable_cutout, publish_cutout
from figureground.batch.discovery import Inputs
from figureground.batch.freshness import build_request
from figureground.batch.job import import_with_preloading
from figureground.batch.results import (
    Result,
    collect_notes,
    log_first_fallback,
    make_failed_result,
    make_stored_result,
)
from figureground.batch.tasks import iter_outcomes
from figureground.io.manifest import Manifest
from figureground.io.result_directory import describe_edited_files
from figureground.runtime.cores import get_thread_count, limit_threads
from figureground.runtime.timing import collect_stage_timings


def run_cutout_jobs(
    inputs: Inputs,
    destinations: list[Destination],
    options: CutoutOptions,
    executor: Executor | None,
) -> Iterator[Result]:
    """Yield the results in completion order. ``output`` is None for an image with no subject."""
    yield from (make_failed_result(path, error) for path, error in inputs.unreadable.items())
    thread_count = 1 if executor else get_thread_count()
    jobs = {
        destination.source: partial(_run_job, destination, options, thread_count)
        for destination in destinations
    }
    yield from log_first_fallback(
        outcome if isinstance(outcome, Result) else make_failed_result(source, outcome)
        for source, outcome in iter_outcomes(jobs, executor)
    )


def _run_job(destination: Destination, options: CutoutOptions, thread_count: int) -> Result:
    source = destination.source
    try:
        request = build_request(source, vars(options))
        if reusable := find_reusable_cutout(destination, request):
            path, manifest = reusable
            notes = describe_edited_files([path.name] if manifest.is_edited(path) else [])
            return replace(_build_result(source, path, manifest, notes), status="current")
        with (
            limit_threads(thread_count),
            collect_stage_timings() as seconds,
            collect_notes(source) as notes,
        ):
            # Deferred, so that a run in which every result is up to date imports none of this.
            import_with_preloading("figureground.batch.cutout.render", source, options.cues)
            from figureground.batch.cutout.render import render_cutout_file

            content, summary = render_cutout_file(source, options)
        background = options.background if isinstance(options.background, Path) else None
        path, manifest, file_notes = publish_cutout(
            destination, request.build_manifest({}, {}, summary), content, background
        )
        return replace(_build_result(source, path, manifest, notes + file_notes), seconds=seconds)
    except Exception as error:
        return make_failed_result(source, error)


def _build_result(source: Path, path: Path, manifest: Manifest, notes: list[str]) -> Result:
    if manifest.files:
        return make_stored_result(source, path, manifest, notes)
    return make_stored_result(
        source, None, manifest, [*notes, "no subject was found, so no file is written"]
    )
