"""Segment a slide (any image that is processed in tiles) into OME-Zarr labels and a table."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from pathlib import Path

import numpy as np

from figureground.batch.freshness import Request
from figureground.batch.options import Options
from figureground.batch.stitching import stitch_tiles
from figureground.batch.tasks import TaskRunner
from figureground.batch.tile_jobs import (
    LABELS_NAME,
    TILE_FORMAT_VERSION,
    TileSettings,
    segment_tile,
    write_tile,
)
from figureground.batch.tiles import choose_tile_shape, list_tiles
from figureground.imaging.measure import convert_to_columns
from figureground.imaging.normalize import normalize_image
from figureground.io.images import ngff
from figureground.io.images.formats import is_zarr
from figureground.io.images.slides import Slide, open_slide
from figureground.io.images.tiff_windows import read_tiff_extent
from figureground.io.manifest import Manifest, compute_digest, get_hidden_sibling, lock_file
from figureground.io.result_directory import Files
from figureground.io.tables import build_object_columns, encode_tables_csv
from figureground.models.store import get_bundled_models
from figureground.runtime.timing import time_stage
from figureground.runtime.version import __version__
from figureground.segmentation.cells.resampling import compute_isotropic_steps
from figureground.segmentation.cells.scale import estimate_cell_scale
from figureground.segmentation.image_type import estimate_image_type

#: A TIFF of cells with more pixels than this is tiled, if it is stored in tiles or in strips.
_TILED_TIFF_PIXEL_THRESHOLD = 2**24
_STRIP_TIFF_PIXEL_THRESHOLD = 2**26
#: A tiled TIFF with more pixels than this is a slide, whatever the router predicts.
_SLIDE_PIXEL_THRESHOLD = 2**28
_ROUTING_WINDOW_SIDE = 1024


def needs_tiling(source: Path, options: Options) -> bool:
    """OME-Zarr and large TIFFs of cells are tiled, unless an option requires the whole scene."""
    conflict = options.find_tiling_conflict()
    if options.tile and conflict:
        raise ValueError(
            f"tile cannot be combined with {conflict}: tiling yields only cells and their table"
        )
    if conflict or options.tile or is_zarr(source):
        return not conflict
    pixel_count, is_tiled = read_tiff_extent(source)
    if pixel_count <= (_TILED_TIFF_PIXEL_THRESHOLD if is_tiled else _STRIP_TIFF_PIXEL_THRESHOLD):
        return False
    if is_tiled and pixel_count > _SLIDE_PIXEL_THRESHOLD:
        return True
    # If Zarr is not installed or the layout is unsupported, try to read the whole image instead.
    with suppress(ValueError), open_slide(source, 0, options.channel_axis) as slide:
        return options.cues == "cells" or options.channel is not None or _shows_cells(slide)
    return False


def _shows_cells(slide: Slide) -> bool:
    """Let 3 x 3 windows of the middle plane vote. Blank windows abstain."""
    *depth, height, width, _ = slide.shape
    slices = [[slice(length // 2, length // 2 + 1)] for length in depth]
    for length in (height, width):
        starts = {max(0, length * sixth // 6 - _ROUTING_WINDOW_SIDE // 2) for sixth in (1, 3, 5)}
        slices.append([slice(start, start + _ROUTING_WINDOW_SIDE) for start in sorted(starts)])
    margin = 0.0
    for box in product(*slices):
        window = normalize_image(slide[box][(0,) * len(depth)], -1, None, None)
        votes = estimate_image_type(get_bundled_models(), window, window).probabilities
        margin += votes["cells"] - votes["photo"] - votes["drawing"]
    return margin > 0


@contextmanager
def compute_slide_outputs(
    request: Request, directory: Path, options: Options, run_tasks: TaskRunner, thread_count: int
) -> Iterator[tuple[Manifest, Files]]:
    """Finished tiles are stored beside ``directory`` until the context exits without an error."""
    with time_stage("read"), open_slide(request.source, 0, options.channel_axis) as stored_slide:
        slide = stored_slide.with_spacing(options.spacing)
        scales = (
            estimate_cell_scale(get_bundled_models(), replace(slide, time=time), options.channel)
            for time in range(slide.frame_count)
        )
        frame_scales = [(scale.to_planes, scale.steps) for scale in scales]
    shape, (spacing, unit) = slide.shape[:-1], slide.get_spacing()
    steps = np.array([compute_isotropic_steps(spacing, steps[0]) for _, steps in frame_scales])
    tile_shape = choose_tile_shape(shape, steps.min(axis=0), options.tile)
    tiles = list_tiles(shape, tile_shape, steps.max(axis=0), slide.frame_count)
    axes = slide.get_label_axes()
    with _open_tile_directory(directory, request.fingerprint) as tile_directory:
        axis_names = "".join(axis.name for axis in axes)
        settings = TileSettings(
            request.source, options.channel_axis, tile_directory, axis_names, spacing, frame_scales,
            thread_count,
        )  # fmt: skip
        with time_stage("tiles"):
            remaining = (tile for tile in tiles if not settings.get_tile_path(tile).exists())
            run_tasks(
                (partial(segment_tile, settings, tile) for tile in remaining), "Segmenting tiles"
            )
        with time_stage("write"):
            global_labels, tables, confidences = [], [], []
            for _, frame_tiles in groupby(tiles, lambda tile: tile.time):
                labels, records, confidence = stitch_tiles(
                    list(frame_tiles), settings.get_tile_path, spacing
                )
                predictions = {"confidence": confidence.tolist()}
                measurements = convert_to_columns(records, spacing)
                tables.append(build_object_columns(measurements, predictions, unit))
                global_labels += labels
                confidences += predictions["confidence"]
            chunk_sides = dict(zip("XYZ", tile_shape[::-1], strict=False))
            ngff.create_labels(tile_directory / LABELS_NAME, axes, chunk_sides)
            write_tasks = (
                partial(write_tile, settings, tile, labels)
                for tile, labels in zip(tiles, global_labels, strict=True)
                if len(labels)
            )
            run_tasks(write_tasks, "Writing labels")
        object_count = len(confidences)
        mean_confidence = round(math.fsum(confidences) / object_count, 4) if object_count else 1.0
        summary = {"objects": object_count, "confidence": mean_confidence, "cues": "cells"}
        files: dict[str, bytes | Path] = {
            "objects.csv": encode_tables_csv(tables),
            LABELS_NAME: tile_directory / LABELS_NAME,
        }
        yield request.build_manifest(files, {}, summary), files


@contextmanager
def _open_tile_directory(result_directory: Path, fingerprint: str) -> Iterator[Path]:
    """Yield a hidden directory that is deleted on success, and otherwise kept for resumption."""
    staging_root = get_hidden_sibling(result_directory, ".tiles")
    key = f"{fingerprint} {__version__} {TILE_FORMAT_VERSION}"
    tile_directory = staging_root / compute_digest(key.encode())[:16]
    result_directory.parent.mkdir(parents=True, exist_ok=True)
    with lock_file(get_hidden_sibling(result_directory, ".lock")):
        if not tile_directory.exists():
            shutil.rmtree(staging_root, ignore_errors=True)  # tiles of another request or version
            tile_directory.mkdir(parents=True)
        yield tile_directory
        shutil.rmtree(staging_root)
