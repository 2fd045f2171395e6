"""The template files and output files of ``figureground shape``."""

from pathlib import Path

import numpy as np

from figureground.io.images.png import encode_png
from figureground.io.images.reader import read_rgba
from figureground.io.outputs import encode_map_file
from figureground.io.spreadsheet import format_csv
from figureground.pipeline.shape_overview import render_shape_overview
from figureground.pipeline.shapes import TABLE_COLUMNS, Shapes
from figureground.runtime.arrays import Array
from figureground.segmentation.shapes.template import SHAPE_NAMES


def read_shape_argument(shape: str) -> str | Array:
    """Return a shape's name unchanged, or else the mask of the image at the path ``shape``.

    The mask is the opaque part, or else the tone that covers less of the frame: light or dark.
    """
    if shape in SHAPE_NAMES:
        return shape
    if not Path(shape).exists():
        raise ValueError(
            f"--shape must be {', '.join(SHAPE_NAMES)} or an image file; got {shape!r}"
        )
    rgba = read_rgba(shape)[0]
    if (is_opaque := rgba[..., 3] > rgba[..., 3].max() / 2).any() and not is_opaque.all():
        return np.asarray(is_opaque)
    grey = rgba[..., :3].mean(axis=-1)
    if not np.ptp(grey):
        raise ValueError(f"{shape} has one colour; --shape needs a shape on a plain background")
    is_light = grey > (grey.min() + grey.max()) / 2
    frame = np.concatenate([is_light.take([0, -1], axis).ravel() for axis in (0, 1)])
    return np.asarray(is_light ^ (frame.mean() > 0.5))


def encode_shape_mask(shapes: Shapes) -> tuple[str, bytes]:
    """Return the file name and content of the union of the instances."""
    return encode_map_file("mask", (shapes.labels > 0) * np.uint8(255))


def encode_shape_files(shapes: Shapes) -> dict[str, bytes]:
    """Return the mask, the label map, the overview and the table, by file name."""
    return dict([encode_shape_mask(shapes), encode_map_file("labels", shapes.labels)]) | {
        "overview.png": encode_png(render_shape_overview(shapes)),
        "shapes.csv": format_csv(TABLE_COLUMNS, (row.values() for row in shapes.table())).encode(),
    }
