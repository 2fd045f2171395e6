"""Resampling between the full resolution and the working resolution of alpha estimation."""

import math
from typing import NamedTuple

import numpy as np

from figureground.imaging.matting.band import Band
from figureground.imaging.matting.colours import compute_colour_moments, compute_mean_colours
from figureground.imaging.matting.laplacian import compute_alpha_slopes
from figureground.imaging.matting.linear_algebra import compute_dot
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges

#: Equal to that of segmentation, so that the band covers the boundary error of its masks.
_WORKING_PIXEL_COUNT = 240_000
#: Suppresses full-resolution noise, which block averaging removes at the working resolution.
_UPSAMPLING_RIDGE = 5e-4
#: Background over foreground colour variance. It divides the compositing residual between them.
_BACKGROUND_VARIANCE_RATIO = 0.3
#: Edge widths in blocks, as the integral of 4 alpha (1 - alpha). That of a step is 2/3.
_HARD_WIDTH, _SOFT_WIDTH = 1.2, 2.2


class Blocks(NamedTuple):
    """An image and its mask, averaged in square blocks."""

    size: int  #: the side of a block, in pixels
    rgb: Array  #: (3, rows, columns): the mean visible colour, over ``white_level``
    white_level: float  #: the largest mean, because uint16 may store 12-bit samples
    mask: Array
    is_visible: Array


def downsample_to_blocks(rgba: Array, mask: Array) -> Blocks:
    block_size = max(1, math.isqrt(mask.size // _WORKING_PIXEL_COUNT))
    sums = np.zeros((5, *(-(-length // block_size) for length in mask.shape)), np.float32)
    map_row_ranges(_accumulate_blocks, sums.shape[1], mask.size, rgba, mask, block_size, sums)
    visible_count, mask_count = sums[3:]
    majority = 2 * mask_count > visible_count
    # Preserve structures thinner than a block, which a majority vote would remove.
    thin_foreground = (mask_count > 0) & ~_dilate_mask(majority)
    thin_background = (mask_count < visible_count) & ~_dilate_mask(~majority)
    block_mask = (majority | thin_foreground) & ~thin_background
    rgb = sums[:3] / np.maximum(visible_count, 1)
    white_level = float(rgb.max(initial=1))
    return Blocks(block_size, rgb / white_level, white_level, block_mask, visible_count > 0)


def upsample_band(
    rgba: Array, mask: Array, blocks: Blocks, band: Band, colours: Array, alpha: Array,
    mask_weight: float,
) -> Array:  # fmt: skip
    """Write the band's full-resolution alpha and foreground colours into ``rgba``.

    Alpha is upsampled as in "Fast Guided Filter". A hard edge is then sharpened, and moved onto
    the outline of ``mask`` by ``mask_weight``, from 0 to 1. The colours are estimated as in
    "Approximate Fast Foreground Colour Estimation". Returns the band's pixels with nonzero alpha.
    """
    slope = compute_alpha_slopes(alpha, colours, band.windows, _UPSAMPLING_RIDGE)
    hardness = _measure_hardness(alpha, band.windows) if blocks.size > 1 else 0 * alpha
    white_level = np.float32(blocks.white_level)
    moment_grids = [
        compute_colour_moments(band, colours, weight**4) for weight in (alpha, 1 - alpha)
    ]
    # Columns: interpolation weight, alpha offset, alpha slope, both mean colours, and hardness.
    coefficients = np.column_stack([
        np.ones_like(alpha), alpha - (slope * colours).sum(axis=1), slope / white_level,
        *(compute_mean_colours(band, grid) * white_level for grid in moment_grids), hardness,
    ])  # fmt: skip
    # Row 0 is for blocks outside the band, and has zero weight.
    coefficients = np.vstack([np.zeros_like(coefficients[:1]), coefficients])
    block_indices = np.zeros(np.add(band.shape, 2), np.int32)
    block_indices[band.rows + 1, band.columns + 1] = np.arange(1, len(coefficients))
    visible = np.zeros_like(mask)
    map_row_ranges(
        _upsample_blocks, len(alpha), 20 * len(alpha) * blocks.size**2,
        band.rows, band.columns, block_indices, coefficients, blocks.size,
        mask, mask_weight, np.iinfo(rgba.dtype).max, rgba, visible,
    )  # fmt: skip
    return visible


def _measure_hardness(alpha: Array, windows: Array) -> Array:
    """Return 1 where the nearby edge is about one block wide, and 0 from about two blocks."""
    neighbours = alpha[windows]
    gradient = np.hypot(neighbours[:, 5] - neighbours[:, 3], neighbours[:, 7] - neighbours[:, 1])
    softness, length = 4 * alpha * (1 - alpha), gradient / 2
    for _ in range(3):
        softness, length = softness[windows].mean(axis=1), length[windows].mean(axis=1)
    width = softness / (length + 1e-3)
    return np.asarray(np.clip((_SOFT_WIDTH - width) / (_SOFT_WIDTH - _HARD_WIDTH), 0, 1))


def _dilate_mask(mask: Array) -> Array:
    padded = np.pad(mask, 1)
    vertical = padded[:-2] | padded[1:-1] | padded[2:]
    dilated: Array = vertical[:, :-2] | vertical[:, 1:-1] | vertical[:, 2:]
    return dilated


@kernel
def _accumulate_blocks(
    start: int, stop: int, rgba: Array, mask: Array, block_size: int, sums: Array
) -> None:
    for y in range(start * block_size, min(stop * block_size, len(mask))):
        for column in range(sums.shape[2]):
            r = g = b = visible_count = mask_count = 0
            left = column * block_size
            for x in range(left, min(left + block_size, mask.shape[1])):
                if rgba[y, x, 3]:
                    r, g, b = r + int(rgba[y, x, 0]), g + int(rgba[y, x, 1]), b + int(rgba[y, x, 2])
                    visible_count, mask_count = visible_count + 1, mask_count + mask[y, x]
            for k, value in enumerate((r, g, b, visible_count, mask_count)):
                sums[k, y // block_size, column] += value


@kernel
def _clip_to_mask(alpha: float, mask: Array, y: int, x: int) -> float:
    """Return the nearest alpha that a hard edge along the outline of ``mask`` allows."""
    above, below = mask[max(y - 1, 0), x], mask[min(y + 1, len(mask) - 1), x]
    left, right = mask[y, max(x - 1, 0)], mask[y, min(x + 1, mask.shape[1] - 1)]
    if mask[y, x]:
        return 1.0 if above and below and left and right else min(max(alpha, 0.51), 1.0)
    return max(min(alpha, 0.49), 0.0) if above or below or left or right else 0.0


@kernel
def _upsample_blocks(
    start: int, stop: int, rows: Array, columns: Array, block_indices: Array, coefficients: Array,
    block_size: int, mask: Array, mask_weight: float, max_value: int, rgba: Array, visible: Array,
) -> None:  # fmt: skip
    f = np.empty(coefficients.shape[1])  # the coefficients, interpolated at one pixel
    for block in range(start, stop):
        top, left = rows[block] * block_size, columns[block] * block_size
        for y in range(top, min(top + block_size, rgba.shape[0])):
            for x in range(left, min(left + block_size, rgba.shape[1])):
                v, u = (y + 0.5) / block_size + 0.5, (x + 0.5) / block_size + 0.5
                j, i, v, u = int(v), int(u), v - int(v), u - int(u)
                a, b = block_indices[j, i], block_indices[j, i + 1]
                c, d = block_indices[j + 1, i], block_indices[j + 1, i + 1]
                for k in range(len(f)):
                    upper = (1 - u) * coefficients[a, k] + u * coefficients[b, k]
                    lower = (1 - u) * coefficients[c, k] + u * coefficients[d, k]
                    f[k] = (1 - v) * upper + v * lower
                colour = float(rgba[y, x, 0]), float(rgba[y, x, 1]), float(rgba[y, x, 2])
                alpha = (f[1] + compute_dot((f[2], f[3], f[4]), colour)) / f[0]
                hardness = f[11] / f[0]
                # The share of the edge that the slope explains is already as sharp as the image.
                contrast = f[5] - f[8], f[6] - f[9], f[7] - f[10]
                blur = min(max(1 - compute_dot((f[2], f[3], f[4]), contrast) / f[0] ** 2, 0.1), 1)
                alpha = 0.5 + (alpha - 0.5) * (1 + hardness * blur * (block_size - 1) / 2)
                if mask_weight:
                    alpha += mask_weight * hardness * (_clip_to_mask(alpha, mask, y, x) - alpha)
                alpha = min(max(alpha, 0), 1)
                rgba[y, x, 3] = int(alpha * rgba[y, x, 3] + 0.5)
                visible[y, x] = rgba[y, x, 3] > 0
                gain = alpha / (alpha**2 + _BACKGROUND_VARIANCE_RATIO * (1 - alpha) ** 2)
                for k in range(3):
                    foreground, background = f[5 + k] / f[0], f[8 + k] / f[0]
                    residual = colour[k] - alpha * foreground - (1 - alpha) * background
                    rgba[y, x, k] = int(min(max(foreground + gain * residual, 0), max_value) + 0.5)
