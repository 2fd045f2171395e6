"""Detection of flat shapes under noise, such as the report's, which the router takes for photos."""

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.runtime.arrays import Array

#: Approximate number of blocks along each side of a square image.
_BLOCKS_PER_SIDE = 110


def is_plain_scene(image: NormalizedImage) -> bool:
    """Return whether ``image`` is piecewise constant, apart from noise.

    It then changes only along thin lines, whereas shading and texture change over whole areas.
    """
    return _compute_shaded_fraction(image) < 0.1


def _compute_shaded_fraction(image: NormalizedImage) -> float:
    """Return the fraction of edge blocks whose 9 x 9 neighbourhood is over 75% edge blocks.

    An edge block is one whose mean colour differs from that of the block above or to its left.
    """
    block_size = max(1, round(np.sqrt(image.quantized[..., 0].size) / _BLOCKS_PER_SIDE))
    if min(image.shape) < 12 * block_size:
        return 0.0
    row_count, column_count = (length // block_size for length in image.shape)
    crop = np.s_[: row_count * block_size, : column_count * block_size]
    values = image.quantized[crop] * np.float32(1 / QUANTIZATION_STEPS)
    row_sums = values.reshape(row_count, block_size, column_count * block_size, -1).sum(axis=1)
    planes = np.moveaxis(row_sums, -1, 0).copy()
    block_sums = np.add.reduce([planes[..., offset::block_size] for offset in range(block_size)])
    block_means = block_sums / block_size**2
    # Differences due to white noise are independent of the lag; those due to detail grow with it.
    near, far = (_compute_typical_difference(values[:: 2 * block_size], lag) for lag in (1, 4))
    noise = near if far < 1.3 * near + 0.003 else 0
    centre, above, left = block_means[:, 1:, 1:], block_means[:, :-1, 1:], block_means[:, 1:, :-1]
    gradient = np.maximum(abs(centre - above), abs(centre - left))
    # Averaging divides white noise by block_size. It reduces fine texture, such as grass, less.
    is_edge = gradient.max(axis=0) > 0.01 + 3 * noise / block_size
    return float((_compute_box_sums(is_edge, 9) > 0.75 * 81).sum() / (is_edge.sum() + 20))


def _compute_typical_difference(rows: Array, lag: int) -> float:
    """Return the 40th percentile of the absolute differences of pixels ``lag`` columns apart."""
    differences = np.append(abs(rows[:, lag:] - rows[:, :-lag]), np.float32(0))
    rank = int(0.4 * (len(differences) - 1))
    return float(np.partition(differences, rank)[rank])


def _compute_box_sums(values: Array, size: int) -> Array:
    for _ in range(2):
        cumulative = values.cumsum(axis=0)
        values = (cumulative[size:] - cumulative[:-size]).T
    return values
