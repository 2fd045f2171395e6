"""Which side of a mask a colour belongs to, from histograms of both sides of the same image.

A small network cannot learn that the sky between two tufts of fur matches the sky far from them.
"""

import numpy as np
from scipy.ndimage import correlate1d

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

_BIN_COUNT = 14
#: The bins span this many standard deviations on each side of the image's mean colour.
_RANGE = 2.6
_NOISE_VARIANCE = 0.03**2
#: Each cell of a grid has its own histograms, which also count the neighbouring cells.
_CELL_SIDE = 96
#: The distance between the pixels that are counted.
_STRIDE = 2


def compute_colour_evidence(rgb: Array, mask: Array, rows: Array, columns: Array) -> Array:
    """Return a value in [0, 1] at each of the pixels: over 0.5 if its colour is the mask's.

    ``rgb`` is (3, H, W) in [0, 1], and ``mask`` is (H, W) bool.
    """
    samples = rgb[:, :: 4 * _STRIDE, :: 4 * _STRIDE].reshape(3, -1).astype(float)
    mean = samples.mean(axis=1)
    variances, axes = np.linalg.eigh(np.cov(samples, bias=True))
    # Whitening gives subtle differences of hue as many bins as differences of brightness.
    matrix = (axes / np.sqrt(variances + _NOISE_VARIANCE)).T * (_BIN_COUNT - 1) / (2 * _RANGE)
    transform = np.column_stack([matrix, (_BIN_COUNT - 1) / 2 - matrix @ mean]).astype(np.float32)
    grid_shape = [(side - 1) // _CELL_SIDE + 2 for side in mask.shape]
    counts = np.zeros((*grid_shape, _BIN_COUNT**3, 2), np.float32)
    _count_colours(rgb, mask, transform, counts)
    for axis in (0, 1):
        counts = correlate1d(counts, [0.5, 1, 0.5], axis, mode="constant")
    # The second term is a prior, which makes a side with few nearby pixels neutral.
    prior_count = 0.02 * min(mask.size, 4 * _CELL_SIDE**2) / _STRIDE**2
    counts /= counts.sum(axis=2, keepdims=True) + np.float32(prior_count)
    return _compare_densities(rgb, rows, columns, transform, counts)


@kernel
def _locate_colour(rgb: Array, y: int, x: int, transform: Array, axis: int) -> tuple[int, float]:
    """Return the lower of the two nearest bins along ``axis``, and the weight of the upper."""
    position = transform[axis, 3]
    for channel in range(3):
        position += transform[axis, channel] * rgb[channel, y, x]
    position = min(max(position, 0), _BIN_COUNT - 1.001)
    return int(position), position - int(position)


@kernel
def _locate_bins(rgb: Array, y: int, x: int, transform: Array, weights: Array) -> int:
    """Return the first of the eight bins around a pixel's colour, and write their ``weights``."""
    i, u = _locate_colour(rgb, y, x, transform, 0)
    j, v = _locate_colour(rgb, y, x, transform, 1)
    k, w = _locate_colour(rgb, y, x, transform, 2)
    for corner in range(8):
        weights[corner] = (
            (u if corner & 4 else 1 - u)
            * (v if corner & 2 else 1 - v)
            * (w if corner & 1 else 1 - w)
        )
    return (i * _BIN_COUNT + j) * _BIN_COUNT + k


@kernel
def _get_corner_offset(corner: int) -> int:
    return (corner >> 2) * _BIN_COUNT**2 + (corner >> 1 & 1) * _BIN_COUNT + (corner & 1)


@kernel
def _count_colours(rgb: Array, mask: Array, transform: Array, counts: Array) -> None:
    weights = np.empty(8, np.float32)
    for y in range(0, mask.shape[0], _STRIDE):
        for x in range(0, mask.shape[1], _STRIDE):
            row, column = int(y / _CELL_SIDE + 0.5), int(x / _CELL_SIDE + 0.5)
            first, side = _locate_bins(rgb, y, x, transform, weights), int(mask[y, x])
            for corner in range(8):
                counts[row, column, first + _get_corner_offset(corner), side] += weights[corner]


@kernel
def _compare_densities(
    rgb: Array, rows: Array, columns: Array, transform: Array, densities: Array
) -> Array:
    evidence, weights = np.empty(len(rows), np.float32), np.empty(8, np.float32)
    for index in range(len(rows)):
        y, x = rows[index] / _CELL_SIDE, columns[index] / _CELL_SIDE
        row, column, v, u = int(y), int(x), y - int(y), x - int(x)
        first = _locate_bins(rgb, rows[index], columns[index], transform, weights)
        background = foreground = 1e-4
        for cell in range(4):
            weight = (v if cell & 2 else 1 - v) * (u if cell & 1 else 1 - u)
            for corner in range(8):
                at = row + (cell >> 1), column + (cell & 1), first + _get_corner_offset(corner)
                background += weight * weights[corner] * densities[(*at, 0)]
                foreground += weight * weights[corner] * densities[(*at, 1)]
        evidence[index] = 1 / (1 + np.sqrt(background / foreground))
    return evidence
