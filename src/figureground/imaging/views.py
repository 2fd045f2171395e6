"""Small views of a plane at three scales, from which the router classifies it."""

import math
from typing import NamedTuple

import numpy as np

from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.imaging.resize import downsample_array
from figureground.runtime.arrays import Array, Shape

VIEW_SIZE = 64
#: A window's step is the thumbnail's step to this power.
_WINDOW_STEP_EXPONENT = 0.45


class Views(NamedTuple):
    """Each array is (count, 3, VIEW_SIZE, VIEW_SIZE), float32 in [-0.5, 0.5]."""

    thumbnails: Array  #: the whole plane, in alternating orientations
    windows: Array  #: at an intermediate scale
    details: Array  #: 2 x 2 mosaics of patches at about the full resolution


def extract_views(pixels: Array, reduced: Array, count: int) -> Views:
    """Sample ``count`` sets of views, concentrated where the plane has structure.

    ``pixels`` is a quantized (H, W, 1 or 3) plane, and ``reduced`` the same at any smaller size.
    """
    thumbnail = downsample_array(reduced, (VIEW_SIZE, VIEW_SIZE))
    shape, half = pixels.shape[:2], VIEW_SIZE // 2
    centres = _sample_positions(thumbnail.mean(axis=-1), 4 * count) * shape
    step = (math.sqrt(math.prod(shape)) / VIEW_SIZE) ** _WINDOW_STEP_EXPONENT
    windows = [_read_patch(pixels, centre, VIEW_SIZE, step) for centre in centres[1::4]]
    patches = np.array([_read_patch(pixels, centre, half, step / 2.5) for centre in centres])
    mosaics = patches.reshape(2, 2, count, half, half, -1).transpose(2, 0, 3, 1, 4, 5)
    thumbnails = [thumbnail[:, :: (-1) ** index] for index in range(count)]
    stacks = np.array([thumbnails, windows, mosaics.reshape(count, *thumbnail.shape)])
    stacks = np.moveaxis(stacks, -1, 2) * np.full((3, 1, 1), 1 / QUANTIZATION_STEPS, np.float32)
    return Views(*np.ascontiguousarray(stacks))


def _sample_positions(grey: Array, count: int) -> Array:
    """Return (count, 2) relative positions, at even quantiles of the curvature of ``grey``."""
    # The smaller of the two curvatures is 0 along the edges of padding and frames.
    curvature = np.minimum(
        abs(np.diff(grey, 2, axis=0))[:, 1:-1], abs(np.diff(grey, 2, axis=1))[1:-1]
    )
    cumulative = (np.maximum(curvature - 2 * np.median(curvature), 0) + 1e-3).cumsum(dtype=float)
    indices = np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])
    return np.asarray(
        (np.column_stack(np.unravel_index(indices, curvature.shape)) + 1.5) / len(grey)
    )


def _read_patch(pixels: Array, centre: Shape, size: int, step: float) -> Array:
    """Average blocks of about ``step`` pixels around ``centre``. A small plane is mirrored."""
    block = max(1, min(round(step), min(pixels.shape[:2]) // size))
    length = size * block
    top, left = (
        max(0, min(int(middle) - length // 2, side - length))
        for middle, side in zip(centre, pixels.shape[:2], strict=True)
    )
    patch = pixels[top : top + length, left : left + length].astype(np.float32)
    if patch.shape[:2] != (length, length):
        padding = [(0, length - side) for side in patch.shape[:2]]
        patch = np.pad(patch, [*padding, (0, 0)], "symmetric")
    rows = sum(patch[offset::block] for offset in range(block))
    return np.asarray(sum(np.asarray(rows)[:, offset::block] for offset in range(block)) / block**2)
