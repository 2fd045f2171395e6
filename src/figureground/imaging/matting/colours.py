"""Local Gaussian models of the foreground and background colours.

The model is that of "A Bayesian Approach to Digital Matting", with one cluster per side.
"""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from figureground.imaging.matting.band import Band
from figureground.imaging.matting.linear_algebra import (
    SymmetricMatrix3,
    Vector3,
    compute_dot,
    invert_matrix,
    multiply_matrix,
)
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

#: The distance in pixels between the grid points at which the moments are stored.
_GRID_SPACING = 4
#: The weight, three sums of colour, and six sums of products of colours.
_MOMENT_COUNT = 10


def compute_colour_moments(band: Band, colours: Array, weights: Array) -> Array:
    """Return the (rows, columns, 10) weighted moments of (n, 3) ``colours`` at each grid point."""
    sums = np.zeros(
        (*(length // _GRID_SPACING + 2 for length in band.shape), _MOMENT_COUNT), np.float32
    )
    _accumulate_moments(band.rows, band.columns, colours, weights, sums)
    smoothed: Array = gaussian_filter(sums, 1, radius=5, axes=(0, 1))
    return smoothed


def compute_mean_colours(band: Band, moments: Array) -> Array:
    """Return the (n, 3) mean of the Gaussian at each pixel."""
    means = np.empty((len(band.rows), 3), np.float32)
    _interpolate_means(band.rows, band.columns, moments, means)
    return means


def estimate_mixtures(
    band: Band,
    colours: Array,
    foreground_moments: Array,
    background_moments: Array,
    noise_sigma: float,
) -> Array:
    """Project each colour onto the line from the background mean to the foreground mean.

    Returns (4, n): the unclipped alpha, its variance under the foreground model and under the
    background model, and the squared Mahalanobis distance from the line.
    """
    output = np.empty((4, len(colours)), np.float32)
    _project_colours(
        band.rows,
        band.columns,
        colours,
        foreground_moments,
        background_moments,
        noise_sigma**2,
        output,
    )
    return output


@kernel
def _accumulate_moments(
    rows: Array, columns: Array, colours: Array, weights: Array, sums: Array
) -> None:
    for index in range(len(rows)):
        y, x = (
            (rows[index] + _GRID_SPACING // 2) // _GRID_SPACING,
            (columns[index] + _GRID_SPACING // 2) // _GRID_SPACING,
        )
        r, g, b = colours[index, 0], colours[index, 1], colours[index, 2]
        terms = (np.float32(1), r, g, b, r * r, g * g, b * b, r * g, r * b, g * b)
        for k in range(_MOMENT_COUNT):
            sums[y, x, k] += weights[index] * terms[k]


@kernel
def _interpolate_gaussian(
    moments: Array, row: int, column: int
) -> tuple[Vector3, SymmetricMatrix3]:
    """Return the mean and covariance at a pixel, from bilinearly interpolated ``moments``."""
    y, x, v, u = (
        row // _GRID_SPACING,
        column // _GRID_SPACING,
        row % _GRID_SPACING / _GRID_SPACING,
        column % _GRID_SPACING / _GRID_SPACING,
    )

    def get_moment(k: int) -> Any:
        upper = (1 - u) * moments[y, x, k] + u * moments[y, x + 1, k]
        lower = (1 - u) * moments[y + 1, x, k] + u * moments[y + 1, x + 1, k]
        return (1 - v) * upper + v * lower

    scale = 1 / (get_moment(0) + 1e-30)
    r, g, b = get_moment(1) * scale, get_moment(2) * scale, get_moment(3) * scale
    return (r, g, b), (
        get_moment(4) * scale - r * r, get_moment(5) * scale - g * g, get_moment(6) * scale - b * b,
        get_moment(7) * scale - r * g, get_moment(8) * scale - r * b, get_moment(9) * scale - g * b,
    )  # fmt: skip


@kernel
def _interpolate_means(rows: Array, columns: Array, moments: Array, output: Array) -> None:
    for index in range(len(rows)):
        output[index, 0], output[index, 1], output[index, 2] = _interpolate_gaussian(
            moments, rows[index], columns[index]
        )[0]


@kernel
def _project_colours(
    rows: Array, columns: Array, colours: Array, foreground_moments: Array,
    background_moments: Array, noise_variance: float, output: Array,
) -> None:  # fmt: skip
    for index in range(len(rows)):
        foreground, f = _interpolate_gaussian(foreground_moments, rows[index], columns[index])
        background, b = _interpolate_gaussian(background_moments, rows[index], columns[index])
        covariance = f[0] + b[0], f[1] + b[1], f[2] + b[2], f[3] + b[3], f[4] + b[4], f[5] + b[5]
        precision = invert_matrix(covariance, 2 * noise_variance)
        difference = (
            foreground[0] - background[0],
            foreground[1] - background[1],
            foreground[2] - background[2],
        )
        centred = (
            colours[index, 0] - background[0],
            colours[index, 1] - background[1],
            colours[index, 2] - background[2],
        )
        axis = multiply_matrix(precision, difference)  # Fisher's discriminant
        contrast = compute_dot(axis, difference) + 1e-6
        alpha, noise_floor = (
            compute_dot(axis, centred) / contrast,
            noise_variance * (compute_dot(axis, axis) + 1),
        )
        output[0, index] = alpha
        output[1, index] = (
            abs(compute_dot(axis, multiply_matrix(f, axis))) + noise_floor
        ) / contrast**2
        output[2, index] = (
            abs(compute_dot(axis, multiply_matrix(b, axis))) + noise_floor
        ) / contrast**2
        output[3, index] = abs(
            compute_dot(centred, multiply_matrix(precision, centred)) - alpha**2 * contrast
        )
