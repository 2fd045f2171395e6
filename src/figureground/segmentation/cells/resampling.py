"""Resampling by an exact step, so that a tile is sampled on the same grid as the whole image."""

import math

import numpy as np
from PIL import Image

from figureground.runtime.arrays import Array, Shape


def compute_isotropic_steps(spacing: Array, step: float) -> Array:
    """Return the step on each axis that gives cubic voxels whose side is ``step`` plane pixels.

    No axis is upsampled more than 8 times, since distant slices cannot be interpolated.
    """
    steps: Array = np.maximum(step * spacing[-2:].min() / spacing, 1 / 8)
    return steps


def resample_map(values: Array, steps: Array, shape: Shape | None = None) -> Array:
    """Sample a 2-D or 3-D float32 map every ``steps`` pixels, starting at its origin.

    The result has ``shape``, by default the smallest that covers ``values``.
    """
    shape = shape or tuple(
        math.ceil(side / step - 1e-6) for side, step in zip(values.shape, steps, strict=True)
    )
    if values.ndim == 2:
        return _resample_plane(values, steps, shape)
    planes = np.stack([_resample_plane(plane, steps[1:], shape[1:]) for plane in values])
    rows = planes.reshape(len(planes), -1)
    return _resample_plane(rows, np.array([steps[0], 1]), (shape[0], rows.shape[1])).reshape(shape)


def _resample_plane(values: Array, steps: Array, shape: Shape) -> Array:
    if (steps == 1).all():
        return values
    extent = steps * shape
    padding = [
        (0, max(0, math.ceil(stop) - side)) for stop, side in zip(extent, values.shape, strict=True)
    ]
    image = Image.fromarray(np.pad(values, padding, "edge"))
    method = Image.Resampling.BOX if (steps % 1 == 0).all() else Image.Resampling.BILINEAR
    return np.asarray(image.resize((shape[1], shape[0]), method, (0, 0, extent[1], extent[0])))
