"""Error tolerances and error estimates for Ritz pairs."""

import numpy as np

from figureground.runtime.arrays import Array

#: The Kato-Temple bound needs the first gap outside the block, which can only be estimated.
_SAFETY_FACTOR = 0.1
#: Gaps near zero form clusters, which hide errors, so they get a quarter of the documented 1e-9.
MAX_ABSOLUTE_TOLERANCE = 2.5e-10


class ConvergenceError(RuntimeError):
    """``embed`` could not verify that its eigenvalues are within ``tol``."""


def compute_gap_tolerances(gaps: Array, vector_count: int, tol: float) -> Array:
    """Return the permitted error of each of the ascending ``gaps``.

    The first ``vector_count`` are requested. The others belong to guard vectors, whose error
    matters only if they could still drop below the last requested gap.
    """
    guard_margins = np.maximum(gaps - gaps[vector_count - 1], 0)
    absolute_tolerance = np.clip(5e-5 * tol, 1e-13, MAX_ABSOLUTE_TOLERANCE)
    tolerances: Array = tol * abs(gaps) + absolute_tolerance + guard_margins
    return tolerances


def compute_residual_tolerances(gaps: Array, gap_tolerances: Array, tol: float) -> Array:
    """Return the permitted residual norms: the vectors must be accurate as well as the gaps."""
    limits: Array = np.minimum(
        np.sqrt(gap_tolerances), max(10 * tol, 1e-9) * np.maximum(abs(gaps), 1)
    )
    return limits


def estimate_next_gap(gaps: Array, residuals: Array, upper_bound: float) -> float:
    """Estimate the first gap outside the block by the block's largest gap.

    A guard vector may be far from converged. Its gap is then too high by at least
    residual^2 / (``upper_bound`` - gap), and twice that is subtracted.
    """
    return float((gaps - 2 * residuals**2 / np.maximum(upper_bound - gaps, 1e-6)).max())


def compute_separations(
    gaps: Array, gap_tolerances: Array, vector_count: int, next_gap: float, min_overlap: float
) -> Array:
    """Return the distance from each gap to ``next_gap``, the first gap outside the block.

    It tends to zero if a cluster of gaps extends beyond the block. A requested vector may then
    contain an undetected eigenvector of lower gap, with a squared overlap as small as
    ``min_overlap``. The minimum distance is chosen so that the resulting residual fails the test.
    """
    minimum = 2 * gap_tolerances * np.where(np.arange(len(gaps)) < vector_count, min_overlap, 1)
    separations: Array = np.maximum(next_gap - gaps, minimum)
    return separations


def estimate_gap_errors(
    gaps: Array, residuals: Array, separations: Array, lower_bound: float
) -> Array:
    """Return the lesser of two error bounds, each with a safety factor.

    They are the Kato-Temple bound, residual^2 / separation, and gap - ``lower_bound``.
    """
    errors: Array = np.minimum(
        residuals**2 / (_SAFETY_FACTOR * separations), 2 * (gaps - lower_bound)
    )
    return errors
