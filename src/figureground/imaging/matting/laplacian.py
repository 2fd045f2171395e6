"""The matting Laplacian, which models alpha as linear in colour within each 3 x 3 window.

The Laplacian is that of "A Closed-Form Solution to Natural Image Matting". It is applied window
by window, and never assembled.
"""

from typing import Any

import numpy as np

from figureground.imaging.matting.linear_algebra import (
    Vector3,
    compute_dot,
    invert_matrix,
    multiply_matrix,
)
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

#: The approximate diagonal of L, for preconditioning: nine windows that each contribute 2/3.
_LAPLACIAN_DIAGONAL = 6
_MAX_ITERATION_COUNT = 10


def solve_matting_system(
    prior: Array, weight: Array, colours: Array, windows: Array, ridge: float
) -> Array:
    """Solve (L + diag(weight)) alpha = weight * prior by truncated conjugate gradients."""
    statistics = _compute_window_statistics(windows, colours, ridge)

    def apply_operator(values: Array, diagonal: Array) -> Array:
        output: Array = diagonal * values
        _add_laplacian_product(windows, colours, statistics, values, output)
        return output

    alpha, preconditioner = prior.copy(), 1 / (weight + _LAPLACIAN_DIAGONAL)
    residual = -apply_operator(prior, np.zeros_like(weight))
    direction, previous_norm = np.zeros_like(prior), np.inf
    for _ in range(_MAX_ITERATION_COUNT):
        preconditioned = preconditioner * residual
        squared_norm = float(np.einsum("i,i", preconditioned, residual))
        if squared_norm < 1e-8:
            break
        direction = preconditioned + squared_norm / previous_norm * direction
        product = apply_operator(direction, weight)
        step = squared_norm / float(np.einsum("i,i", direction, product))
        alpha += step * direction
        residual -= step * product
        previous_norm = squared_norm
    return alpha


def compute_alpha_slopes(alpha: Array, colours: Array, windows: Array, ridge: float) -> Array:
    """Return the (n, 3) derivative of ``alpha`` with respect to colour in each window."""
    return _fit_slopes(windows, colours, _compute_window_statistics(windows, colours, ridge), alpha)


@kernel
def _compute_window_statistics(windows: Array, colours: Array, ridge: float) -> Array:
    """Return (n, 9): each window's mean colour and the inverse of its scatter matrix."""
    statistics = np.empty((len(windows), 9), np.float32)
    for k in range(len(windows)):
        r = g = b = rr = gg = bb = rg = rb = gb = 0.0
        for j in range(9):
            index = windows[k, j]
            r, g, b = r + colours[index, 0], g + colours[index, 1], b + colours[index, 2]
        r, g, b = r / 9, g / 9, b / 9
        for j in range(9):
            index = windows[k, j]
            x, y, z = colours[index, 0] - r, colours[index, 1] - g, colours[index, 2] - b
            rr, gg, bb = rr + x * x, gg + y * y, bb + z * z
            rg, rb, gb = rg + x * y, rb + x * z, gb + y * z
        precision = invert_matrix((rr, gg, bb, rg, rb, gb), ridge)
        statistics[k, 0], statistics[k, 1], statistics[k, 2] = r, g, b
        for j in range(6):
            statistics[k, 3 + j] = precision[j]
    return statistics


@kernel
def _fit_linear_model(
    windows: Array, colours: Array, statistics: Array, alpha: Array, k: int
) -> tuple[Vector3, float]:
    """Return the least-squares slope and offset of ``alpha`` against colour in window ``k``."""
    mean = statistics[k, 0], statistics[k, 1], statistics[k, 2]
    zero: Any = np.float32(0)  # keeps the sums in single precision
    total = r = g = b = zero
    for j in range(9):
        index = windows[k, j]
        total += alpha[index]
        r += alpha[index] * (colours[index, 0] - mean[0])
        g += alpha[index] * (colours[index, 1] - mean[1])
        b += alpha[index] * (colours[index, 2] - mean[2])
    precision = (
        statistics[k, 3],
        statistics[k, 4],
        statistics[k, 5],
        statistics[k, 6],
        statistics[k, 7],
        statistics[k, 8],
    )
    slope = multiply_matrix(precision, (r, g, b))
    return slope, total / np.float32(9) - compute_dot(slope, mean)


@kernel
def _fit_slopes(windows: Array, colours: Array, statistics: Array, alpha: Array) -> Array:
    output = np.empty((len(windows), 3), np.float32)
    for k in range(len(windows)):
        output[k, 0], output[k, 1], output[k, 2] = _fit_linear_model(
            windows, colours, statistics, alpha, k
        )[0]
    return output


@kernel
def _add_laplacian_product(
    windows: Array, colours: Array, statistics: Array, alpha: Array, output: Array
) -> None:
    """Add L @ ``alpha``, the sum of the residuals of the windows' linear models, to ``output``."""
    for k in range(len(windows)):
        slope, offset = _fit_linear_model(windows, colours, statistics, alpha, k)
        for j in range(9):
            index = windows[k, j]
            colour = colours[index, 0], colours[index, 1], colours[index, 2]
            output[index] += alpha[index] - offset - compute_dot(slope, colour)
