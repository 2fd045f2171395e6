"""A Chebyshev preconditioner, for pencils on which the filter and multigrid are both slow."""

import math

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.solver.level import Level

_MAX_MATVEC_COUNT = 60


def apply_polynomial(
    level: Level, gaps: Array, vector_count: int, rhs: Array, out: Array, scratch: Array
) -> None:
    """Approximate out = (L - shift D)^-1 rhs on the spectrum above the block's ``gaps``.

    The shift is the last requested gap. The polynomial is positive on the whole spectrum, so
    L - shift D may be indefinite.
    """
    shift = gaps[vector_count - 1]
    # Scale the rows so that the spectrum ends at 1, even if the order far exceeds a node's degree.
    typical_bound, offset = min(level.upper_bound, 2) + 1e-6, max(-shift, 0)
    row_bounds = np.maximum(level.diagonal + level.radius, typical_bound * level.mass)
    row_scale = (1 / (row_bounds + offset * level.mass)).astype(level.real_dtype)
    spectrum_scale = typical_bound + offset
    low = min(max((gaps[-1] - shift) / spectrum_scale, 2e-4), 0.5)
    lowest = max((min(gaps[0], max(level.lower_bound, 0)) - shift) / spectrum_scale, -1)
    centre, radius = (1 + low) / 2, (1 - low) / 2
    distance = centre / radius
    # Use enough matvecs to amplify the last requested vector, but the first by at most e^9.
    useful_count = 2 / math.acosh(distance)
    safe_count = 9 / math.acosh((centre - lowest) / radius)
    matvec_count = int(np.clip(min(max(useful_count, 6), safe_count), 1, _MAX_MATVEC_COUNT))

    current, previous = (out, scratch) if matvec_count % 2 == 0 else (scratch, out)
    level.scale_rows(row_scale / level.real_dtype.type(centre), rhs, current)
    ratio = 1 / distance
    for step in range(matvec_count):
        next_ratio = 1 / (2 * distance - ratio)
        momentum = ratio * next_ratio
        level.apply_operator(
            current, previous, shift, rhs, row_scale, x_factor=1 + momentum,
            out_factor=-momentum if step else 0.0, gain=-2 * next_ratio / radius,
        )  # fmt: skip
        current, previous, ratio = previous, current, next_ratio
