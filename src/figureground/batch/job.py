"""Segment one image file into its result directory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from figureground.batch.freshness import Request, build_request
from figureground.batch.options import EXTRA_NAMES, Options
from figureground.batch.results import Result, collect_notes, make_failed_result, make_stored_result
from figureground.batch.tasks import TaskRunner
from figureground.io.images.formats import detect_format
from figureground.io.manifest import Manifest, read_manifest
from figureground.io.result_directory import (
    Files,
    describe_edited_files,
    publish_result,
    update_source,
)
from figureground.runtime.cores import limit_threads
from figureground.runtime.timing import collect_stage_timings, time_stage

_EMPTY_OUTPUT_NOTES = {
    "cutout": "no subject was found, so cutout.png is not written",
    "cutout_objects": "no object was found, so no object cut-out is written",
}


@dataclass(frozen=True)
class SlideJob:
    """An image that must be segmented in tiles, which the batch distributes over all workers."""

    request: Request
    directory: Path


def run_job(
    source: Path, directory: Path, options: Options, thread_count: int
) -> Result | SlideJob:
    """Bring ``directory`` up to date. An error is returned as a result, so the batch continues."""
    try:
        request = build_request(source, options.get_scene_options())
        previous = read_manifest(directory)
        if previous and not previous.matches_source(source, directory):
            previous = None  # another process took the directory after planning
        if previous and _is_up_to_date(directory, previous, request, options):
            return _reuse_result(source, directory, previous, options)
        if _needs_tiling(source, options):
            return SlideJob(request, directory)
        with limit_threads(thread_count):
            outputs = _compute_outputs(request, options, previous)
            return _publish_outputs(source, directory, options, outputs)
    except Exception as error:
        return make_failed_result(source, error)


def run_slide_job(
    job: SlideJob, options: Options, run_tasks: TaskRunner, thread_count: int
) -> Result:
    from figureground.batch.slide import compute_slide_outputs

    try:
        outputs = compute_slide_outputs(
            job.request, job.directory, options, run_tasks, thread_count
        )
        return _publish_outputs(job.request.source, job.directory, options, outputs)
    except Exception as error:
        return make_failed_result(job.request.source, error)


def import_with_preloading(module_name: str, source: Path, cues: str) -> None:
    """Import a module that needs numba. For a probable photo, load the models concurrently."""
    from figureground.models.store import get_bundled_models
    from figureground.runtime.threads import run_parallel_pair

    if cues in ("auto", "objects") and detect_format(source) not in ("tiff", "zarr", "npy"):
        run_parallel_pair(
            lambda: import_module(module_name), get_bundled_models().preload_photo_sessions
        )


def _is_up_to_date(directory: Path, manifest: Manifest, request: Request, options: Options) -> bool:
    """An edited file counts as up to date; a missing one does not, if it is requested."""
    unrequested = {
        name
        for extra, names in manifest.extras.items()
        if extra not in options.extras
        for name in names
    }
    return (
        manifest.extras.keys() >= set(options.extras)
        and all((directory / name).exists() for name in manifest.files.keys() - unrequested)
        and request.is_satisfied_by(manifest)
    )


def _reuse_result(source: Path, directory: Path, manifest: Manifest, options: Options) -> Result:
    if manifest.resolve_source(directory) != source:
        update_source(directory, source)
    edited_names = [name for name in manifest.files if manifest.is_edited(directory / name)]
    result = _build_result(
        source, directory, manifest, options, describe_edited_files(edited_names)
    )
    return replace(result, status="current")


def _needs_tiling(source: Path, options: Options) -> bool:
    if detect_format(source) in ("zarr", "tiff"):
        from figureground.batch.slide import needs_tiling

        return needs_tiling(source, options)
    if options.tile:
        raise ValueError(f"tile={options.tile} requires a TIFF or OME-Zarr input")
    return False


@contextmanager
def _compute_outputs(
    request: Request, options: Options, previous: Manifest | None
) -> Iterator[tuple[Manifest, Files]]:
    # Deferred, so that a run in which every result is up to date imports none of this.
    import_with_preloading("figureground.batch.contents", request.source, options.cues)
    from figureground.batch.contents import encode_outputs, segment_frames, summarize_scenes
    from figureground.io.images.reader import read_image

    with time_stage("read"):
        image = read_image(request.source, options.channel_axis, options.spacing, options.full_size)
    scenes = segment_frames(image, options)
    extras = options.extras
    used_fallback = any(scene.routing and scene.routing.used_fallback for scene in scenes)
    if previous and previous.recipe == request.get_recipe(used_fallback):
        # The earlier optional outputs of the same request are regenerated, so that all agree.
        extras = [name for name in EXTRA_NAMES if name in extras or name in previous.extras]
    scenes, files, extra_names = encode_outputs(
        scenes, image, extras, request.source, has_seeds=bool(options.seeds)
    )
    manifest = request.build_manifest(files, extra_names, summarize_scenes(scenes))
    yield replace(manifest, channel_axis=options.channel_axis), files


def _publish_outputs(
    source: Path, directory: Path, options: Options,
    outputs: AbstractContextManager[tuple[Manifest, Files]],
) -> Result:  # fmt: skip
    with (
        collect_stage_timings() as seconds,
        collect_notes(source) as notes,
        outputs as (manifest, files),
    ):
        directory, file_notes = publish_result(directory, source, manifest, files)
    return replace(
        _build_result(source, directory, manifest, options, notes + file_notes), seconds=seconds
    )


def _build_result(
    source: Path, directory: Path, manifest: Manifest, options: Options, notes: list[str]
) -> Result:
    empty_extras = [extra for extra in options.extras if manifest.extras.get(extra) == []]
    notes = notes + [_EMPTY_OUTPUT_NOTES[extra] for extra in empty_extras]
    return make_stored_result(source, directory, manifest, notes)
