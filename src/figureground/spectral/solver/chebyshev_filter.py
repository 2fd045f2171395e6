"""Chebyshev-filtered subspace iteration: the fastest method for large gaps or small graphs.

It follows "Self-consistent-field calculations using Chebyshev-filtered subspace iteration" (Zhou,
Saad, Tiago and Chelikowsky, 2006), but one recurrence runs from the random start to convergence.
Intermediate Rayleigh-Ritz steps keep the vectors independent and widen the damped interval.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.solver.accuracy import (
    compute_gap_tolerances,
    compute_residual_tolerances,
    compute_separations,
    estimate_gap_errors,
    estimate_next_gap,
)
from figureground.spectral.solver.block import RitzBlock
from figureground.spectral.solver.level import Level

#: After this many matvecs the block contains every eigenvector whose gap is clearly negative.
_MIN_MATVEC_COUNT = 24
_MAX_MATVEC_COUNT = 4000


class _Round(NamedTuple):
    """The matvecs between two Rayleigh-Ritz steps, and the interval of gaps that they damp."""

    matvec_count: int
    low: float
    high: float


def solve_by_filter(
    level: Level, vector_count: int, tol: float, matvec_budget: float
) -> tuple[RitzBlock, bool]:
    """Filter a random block, and return it with whether it converged.

    Stop early once the predicted total of matvecs exceeds ``matvec_budget``.
    """
    block = RitzBlock.from_noise(level)
    min_matvec_count = _MIN_MATVEC_COUNT if level.lower_bound < -0.02 else 0
    for remaining in _iterate_filter(block, vector_count, tol, _estimate_largest_gap(level)):
        is_over_budget = block.matvec_count + remaining > matvec_budget
        if block.matvec_count > (min_matvec_count if is_over_budget else _MAX_MATVEC_COUNT):
            return block, False
    return block, True


def _iterate_filter(
    block: RitzBlock, vector_count: int, tol: float, high: float
) -> Iterator[float]:
    """Filter until convergence, and yield the predicted remaining matvecs after each round.

    ``high`` is an initial estimate of the largest gap.
    """
    level, rounds = block.level, list[_Round]()
    upper_bound, baseline = level.upper_bound + 1e-6, max(level.lower_bound, 0)
    high = min(high, upper_bound)
    # The polynomial has roots in [low, high], so low starts above the requested gaps: at the mean.
    low = min((level.diagonal * level.inverse_mass).mean(), baseline + 0.9 * (high - baseline))
    min_guard_gap, restart = upper_bound, True
    # Noise has a squared overlap of 1 / nodes with each eigenvector, which permits more growth.
    max_log_growth = 4 + math.log(level.node_count) / 2
    matvec_count = min(max_log_growth / _compute_log_gain(level.lower_bound, low, high), 6)
    while True:
        rounds.append(_Round(max(int(matvec_count), 1), low, high))
        block.apply_filter(low, high, rounds[-1].matvec_count, restart)
        # Eigenvectors with gaps above ``high`` are amplified too, and appear in the last guard.
        observed_high = block.gaps[-1] + block.residual_norms[-1]
        if restart := bool(high < min(observed_high, upper_bound)):
            log_gain = _compute_log_gain(low + high - observed_high, low, high)
            if rounds[-1].matvec_count * log_gain > 10:
                block.fill_with_noise()  # rounding may have erased the requested eigenvectors
                yield from _iterate_filter(block, vector_count, tol, upper_bound)
                return
            high = min(1.15 * observed_high, upper_bound)
        min_guard_gap = min(min_guard_gap, block.gaps[-1])
        error_ratio = _estimate_error_ratio(block, vector_count, tol, rounds, min_guard_gap)
        if error_ratio < 1:
            return
        gaps, residuals = block.gaps[: vector_count + 1], block.residual_norms[: vector_count + 1]
        last_gap = gaps[vector_count - 1]
        margin = compute_gap_tolerances(gaps, vector_count, tol)[vector_count - 1]
        low = max((last_gap + min_guard_gap) / 2, last_gap + margin / 4)
        low = min(low, high - 0.02 * (high - gaps[0]))
        # Only eigenvectors with gaps at least ``margin`` below the damped interval must converge.
        min_log_gain = _compute_log_gain(min(last_gap, low - margin), low, high)
        remaining = math.log(2 * min(error_ratio, 1e300)) / (2 * min_log_gain) + 1
        yield float(remaining)
        # Rounding limits one vector's growth relative to the others to e^10; or up to e^17 if it
        # has nearly converged, because the others then overlap it very little.
        log_gains = _compute_log_gain(np.append(min(gaps[0], baseline), gaps[1:]), low, high)
        safe_counts = np.clip(3 - np.log(residuals / (high - gaps) + 1e-30), 10, 17) / log_gains
        matvec_count = min(max(remaining, 2), max(block.matvec_count, 8), safe_counts.min())


def _estimate_error_ratio(
    block: RitzBlock, vector_count: int, tol: float, rounds: list[_Round], min_guard_gap: float
) -> float:
    """Return the factor by which the squared residuals must still decrease; below 1 is converged.

    It covers the requested vectors and the first guard, whose gap could still drop below theirs.
    """
    level, gaps, residuals = block.level, block.gaps, block.residual_norms
    tolerances = np.maximum(
        compute_gap_tolerances(gaps, vector_count, tol), block.estimate_rounding_errors()
    )
    # A missed eigenvector matters if its gap is more than the tolerance below the last requested
    # gap. The filter has amplified such a vector, relative to that one, by at least log_growth.
    last_gap, (matvec_counts, lows, highs) = gaps[vector_count - 1], np.transpose(rounds)
    missed_log_gains = _compute_log_gain(last_gap - tolerances[vector_count - 1], lows, highs)
    log_growth = matvec_counts @ (missed_log_gains - _compute_log_gain(last_gap, lows, highs))
    min_overlap = math.exp(min(2 * log_growth + math.log(level.width / level.node_count), 0))
    next_gap = min(estimate_next_gap(gaps, residuals, highs[-1]), min_guard_gap)
    separations = compute_separations(gaps, tolerances, vector_count, next_gap, min_overlap)
    gap_ratios = estimate_gap_errors(gaps, residuals, separations, level.lower_bound) / tolerances
    residual_ratios = (residuals / compute_residual_tolerances(gaps, tolerances, tol)) ** 2
    return float(max(gap_ratios[: vector_count + 1].max(), residual_ratios[:vector_count].max()))


def _estimate_largest_gap(level: Level) -> float:
    """Return the largest gap of a random graph of equal density, by the semicircle law.

    Only nearly bipartite graphs approach the Gershgorin bound, and the number of matvecs is
    proportional to the square root of the estimate.
    """
    if level.lower_bound < -0.1:
        return np.inf
    mean_row_length = max(int(level.row_offsets[-1]) / level.node_count, 1)
    max_diagonal = max((level.diagonal * level.inverse_mass).max(), level.lower_bound, 0)
    return float(max_diagonal * (1 + 2 / math.sqrt(mean_row_length)) + 1e-6)


def _compute_log_gain(gaps: Array | float, low: Array | float, high: Array | float) -> Any:
    """Return the log amplification per matvec at ``gaps``, relative to gaps in [low, high]."""
    return np.arccosh(np.maximum((high + low - 2 * gaps) / (high - low), 1 + 1e-12))
