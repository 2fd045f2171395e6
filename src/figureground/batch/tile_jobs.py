"""The two tasks for each tile of a slide: segment it, and later write its global labels."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from figureground.batch.tiles import Tile
from figureground.imaging.measure import measure_runs
from figureground.imaging.runs import encode_runs
from figureground.io.images import ngff
from figureground.io.images.slides import open_slide
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import Array
from figureground.runtime.atomic import write_atomically
from figureground.runtime.blas import limit_blas_threads
from figureground.runtime.cores import limit_threads
from figureground.runtime.timing import collect_stage_timings
from figureground.segmentation.cells.planes import PlaneTransform

LABELS_NAME = "objects.ome.zarr"
#: Stored tiles of another format are not resumed.
TILE_FORMAT_VERSION = 3


@dataclass(frozen=True, eq=False)
class TileSettings:
    """The settings that all tiles of a slide share."""

    source: Path
    channel_axis: int | None
    tile_directory: Path  #: holds the finished tiles
    axis_names: str  #: of the label array, one letter each
    spacing: Array
    #: For each time point, the input transform and the resampling steps.
    frame_scales: list[tuple[PlaneTransform, tuple[float, ...]]]
    thread_count: int

    def get_tile_path(self, tile: Tile) -> Path:
        return self.tile_directory / f"{tile.name}.npz"


def segment_tile(settings: TileSettings, tile: Tile) -> None:
    """Store the labels of the tile's core and seam bands, and the measurements of its core."""
    with open_slide(settings.source, tile.time, settings.channel_axis) as slide:
        pixels, opaque = slide.read_window(tile.window)
    to_planes, steps = settings.frame_scales[tile.time]
    # The tile's timings are collected separately, so that they are not added to the slide's.
    with limit_threads(settings.thread_count), limit_blas_threads(), collect_stage_timings():
        segmenter = Segmenter.from_models()
        features = segmenter.encode_cell_tile(to_planes(pixels), settings.spacing, steps)
        window_labels, confidence = segmenter.label_objects(features)
    if opaque is not None:
        window_labels *= opaque
    core_objects = np.flatnonzero(np.bincount(window_labels[tile.relative_core].ravel())[1:])
    new_labels = np.zeros(len(confidence) + 1, np.int32)
    new_labels[core_objects + 1] = np.arange(len(core_objects)) + 1
    labels = new_labels[window_labels[tile.relative_core]]
    origin = tuple(extent.start for extent in tile.core)
    runs, run_sums = encode_runs(labels, pixels[tile.relative_core], origin)
    arrays = {"labels": labels, "confidence": confidence[core_objects]}
    arrays |= {"runs": runs, "run_sums": run_sums}
    arrays["records"] = measure_runs(runs, run_sums, settings.spacing)
    for axis, end in np.ndindex(labels.ndim, 2):
        arrays[f"band{axis}{end}"] = new_labels[window_labels[tile.get_seam_band(axis, end)]]
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    write_atomically(settings.get_tile_path(tile), buffer.getvalue())


def write_tile(settings: TileSettings, tile: Tile, global_labels: Array) -> None:
    """``global_labels[i]`` is the label in the whole slide of the tile's object ``i + 1``."""
    with np.load(settings.get_tile_path(tile)) as stored:
        labels = np.append(0, global_labels).astype(np.uint32)[stored["labels"]]
    extra_axis_count = len(settings.axis_names) - labels.ndim
    origin = [tile.time if name == "T" else 0 for name in settings.axis_names[:extra_axis_count]]
    origin += [extent.start for extent in tile.core]
    labels_path = settings.tile_directory / LABELS_NAME
    ngff.write_labels(
        labels_path, settings.axis_names, tuple(origin), labels[(None,) * extra_axis_count]
    )
