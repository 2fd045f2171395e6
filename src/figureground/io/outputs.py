"""Encode the standard output files of a scene."""

from collections.abc import Callable
from functools import partial

import numpy as np

from figureground.imaging.measure import Columns, measure_columns
from figureground.io.images.png import MAX_PNG_SIDE, encode_png
from figureground.io.images.stacks import encode_tiff_stack
from figureground.io.images.stored_image import StoredImage
from figureground.io.tables import build_object_columns, encode_tables_csv, select_columns
from figureground.pipeline.overview import render_overview
from figureground.pipeline.scene import Scene, encode_scene
from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel

_SEGMENT_FIELDS = "label", "area", "layer", "phase", "neighbours"
_PREDICTED_OBJECT_FIELDS = "layer", "phase", "figure", "confidence"
_MAP_GETTERS: dict[str, Callable[[Scene], Array]] = {
    "labels": lambda scene: scene.labels,
    "objects": lambda scene: scene.objects,
    "layers": lambda scene: scene.layers,
    "figure": lambda scene: scene.figure * np.uint8(255),
    "boundaries": lambda scene: np.rint(scene.boundaries * 255).astype(np.uint8),
}


def encode_scene_files(scenes: list[Scene], image: StoredImage) -> dict[str, bytes]:
    """Return each standard output by file name. ``scenes`` has one entry per time point."""
    maps = {
        name: np.stack(list(map(get_map, scenes))) if image.is_time_series else get_map(scenes[0])
        for name, get_map in _MAP_GETTERS.items()
    }
    names = [f"scene-{time}.npz" for time in range(len(scenes))] if scenes[1:] else ["scene.npz"]
    segment_tables = [select_columns(scene.table(), _SEGMENT_FIELDS) for scene in scenes]
    object_tables = list(map(_build_object_table, scenes, image.split_frames(), strict=True))
    files = dict(
        run_parallel(
            lambda: ("overview.png", encode_png(render_overview(scenes[0]))),
            *(partial(_encode_scene_file, *pair) for pair in zip(names, scenes, strict=True)),
            *(partial(encode_map_file, name, values, image) for name, values in maps.items()),
        )
    )
    if image.voxel_size and "objects.png" in files:  # the PNG does not store the pixel size
        files["objects.tif"] = encode_tiff_stack(maps["objects"].astype(np.uint16), image)
    return files | {
        "segments.csv": encode_tables_csv(segment_tables),
        "objects.csv": encode_tables_csv(object_tables),
    }


def encode_map_file(
    stem: str, values: Array, image: StoredImage | None = None
) -> tuple[str, bytes]:
    """Return the name and content of a PNG or, past PNG's limits, a TIFF with ``image``'s axes."""
    if values.dtype != np.uint8:
        values = values.astype(np.uint16 if values.max() < 2**16 else np.uint32)
    if values.ndim == 2 and values.dtype != np.uint32 and max(values.shape) <= MAX_PNG_SIDE:
        return f"{stem}.png", encode_png(values)
    return f"{stem}.tif", encode_tiff_stack(values, image)


def _encode_scene_file(name: str, scene: Scene) -> tuple[str, bytes]:
    return name, encode_scene(scene)


def _build_object_table(scene: Scene, image: StoredImage) -> Columns:
    spacing = image.get_spacing(scene.atoms.ndim)
    measurements = measure_columns(scene.objects, image.pixels, spacing, image.channel_axis)
    predictions = select_columns(scene.object_table(), _PREDICTED_OBJECT_FIELDS)
    return build_object_columns(measurements, predictions, image.get_spacing_unit())
