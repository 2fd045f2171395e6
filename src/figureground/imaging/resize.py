"""Area downsampling, nearest-neighbour resizing and previews."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.runtime.arrays import Array, Shape
from figureground.runtime.threads import run_parallel

_MAX_PREVIEW_SIDE = 800


def downsample_array(values: Array, shape: Shape) -> Array:
    """Resize the leading axes of ``values`` to ``shape`` by area averaging, as float32."""
    for axis, new_length in enumerate(shape):
        old_length = values.shape[axis]
        # The pixel boundaries of both grids, in units of 1 / (old_length * new_length).
        boundaries = np.union1d(
            np.arange(old_length + 1) * new_length, np.arange(new_length + 1) * old_length
        )
        indices = boundaries[:-1] // old_length, boundaries[:-1] // new_length
        weights = csr_array((np.float32(np.diff(boundaries) / old_length), indices))
        axis_first = np.moveaxis(values, axis, 0)
        matrix = axis_first.reshape(old_length, -1)
        # Multiply in column blocks, because the product converts its whole operand to float32.
        blocks = np.array_split(matrix, matrix.size // 2**19 + 1, axis=1)
        means = np.hstack(run_parallel(*(partial(weights.dot, block) for block in blocks)))
        values = np.moveaxis(means.reshape(new_length, *axis_first.shape[1:]), 0, axis)
    return values


def downsample_image(image: NormalizedImage, shape: Shape) -> NormalizedImage:
    """Resize ``image`` to ``shape``, averaging only the pixels inside its mask."""
    if shape == image.shape:
        return image
    spacing = image.spacing * image.shape / shape
    mask, values = None, image.quantized
    if image.mask is None:
        values = downsample_array(values, shape)
    else:
        coverage = downsample_array(image.mask, shape)
        values = downsample_array(values * image.mask[..., None], shape)
        values /= np.maximum(coverage, 1e-12)[..., None]
        mask = coverage > 0
    values = np.rint(values).astype(np.int16, order="C")
    return replace(image, quantized=values, mask=mask, spacing=spacing / spacing.min())


def resize_nearest(values: Array, shape: Shape) -> Array:
    """Sample ``values`` at the pixel centres of a finer or coarser grid of ``shape``."""
    lengths = zip(shape, values.shape, strict=True)
    return values[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for new, old in lengths))]


def get_middle_slice(values: Array, plane_ndim: int = 2) -> Array:
    """Return a volume's middle plane, or ``values`` itself if it has ``plane_ndim`` axes."""
    return values if values.ndim == plane_ndim else np.asarray(values[len(values) // 2])


def render_preview(image: NormalizedImage) -> Array:
    """Return a uint8 RGB thumbnail of the image, or of a volume's middle slice."""
    values = get_middle_slice(image.quantized, 3)
    if (scale := _MAX_PREVIEW_SIDE / max(values.shape[:2])) < 1:
        shape = tuple(max(1, round(length * scale)) for length in values.shape[:2])
        values = downsample_array(values, shape)
    rgb = values[..., np.arange(3) % values.shape[-1]]
    return np.rint((rgb / np.float32(QUANTIZATION_STEPS) + 0.5) * 255).astype(np.uint8)
