"""LOBPCG with exact shifted inverses, until every requested gap is bounded from both sides.

A Ritz value is an upper bound on the gap of the same index. Each factorisation counts the gaps
below its shift, which gives the lower bounds and reveals eigenvectors that the block lacks.
Bisection then moves the shift to the first such gap, where inverse iteration finds its vector.
"""

from functools import partial

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.solver.accuracy import (
    MAX_ABSOLUTE_TOLERANCE,
    compute_residual_tolerances,
)
from figureground.spectral.solver.block import RitzBlock
from figureground.spectral.solver.inertia import ShiftedInverse, ShiftedSystem
from figureground.spectral.solver.level import Level

_STEPS_PER_SHIFT = 3
#: Bisection locates one gap to the resolution of float64 within this many factorisations.
_MAX_SHIFTS_PER_VECTOR = 64


class _GapBounds:
    """The bounds on the first ``vector_count`` gaps that follow from the counts so far."""

    def __init__(self, vector_count: int, lower_bound: float) -> None:
        self.lower, self.upper = np.full(vector_count, lower_bound), np.full(vector_count, np.inf)
        self._counts = list[tuple[float, int]]()

    def add_count(self, shift: float, count_below: int) -> None:
        self.lower[count_below:] = np.maximum(self.lower[count_below:], shift)
        self.upper[:count_below] = np.minimum(self.upper[:count_below], shift)
        self._counts.append((shift, count_below))

    def apply_lehmann_bounds(self, block: RitzBlock) -> None:
        """Raise the lower bounds below each shift that has as many Ritz values as gaps below it.

        Their distance from the Ritz values is quadratic in the residuals, so one factorisation
        can verify every gap.
        """
        gram = block.residual.conj().T @ (block.level.inverse_mass[:, None] * block.residual)
        for shift, count in self._counts:
            if 0 < count <= len(self.lower) and block.gaps[count - 1] < shift:
                gaps = block.gaps[:count]
                scale = (shift - gaps) ** -0.5
                correction = scale[:, None] * gram[:count, :count] * scale
                bounds = np.linalg.eigvalsh(np.diag(gaps) - correction)
                self.lower[:count] = np.maximum(self.lower[:count], bounds)


def solve_by_shift_invert(
    system: ShiftedSystem, level: Level, vector_count: int, tol: float
) -> tuple[RitzBlock, bool]:
    """Return a block of the double-precision ``level``, and whether it is within ``tol``."""
    block = RitzBlock.from_noise(level)
    block.apply_rayleigh_ritz()
    bounds, rng = _GapBounds(vector_count, level.lower_bound), np.random.default_rng(0)
    for _ in range(_MAX_SHIFTS_PER_VECTOR * vector_count):
        shift = _choose_shift(block, bounds, tol, rng)
        if shift is None:
            return block, True
        if inverse := system.factorise(shift):
            bounds.add_count(shift, inverse.count_below)
            if (bounds.upper < block.gaps[:vector_count]).any():
                block.run_lobpcg_step(partial(_filter_noise, inverse, block, shift, rng))
            for _ in range(_STEPS_PER_SHIFT):
                block.run_lobpcg_step(partial(_apply_inverse, inverse))
            bounds.apply_lehmann_bounds(block)
        del inverse  # only one factorisation may be in memory
    return block, False


def _choose_shift(
    block: RitzBlock, bounds: _GapBounds, tol: float, rng: np.random.Generator
) -> float | None:
    """Return the next shift, or None if all requested pairs are verified.

    It is just below the first gap that is missing or has not converged. If there is none, it is
    just below the last unverified gap, where one count can verify all of them.
    """
    vector_count = len(bounds.lower)
    gaps, residuals = block.gaps[:vector_count], block.residual_norms[:vector_count]
    rounding_error = 16 * np.finfo(float).eps * abs(block.gaps).max()
    tolerances = tol * abs(gaps) + MAX_ABSOLUTE_TOLERANCE
    tolerances += rounding_error + block.estimate_rounding_errors()[:vector_count]
    residual_limits = compute_residual_tolerances(gaps, tolerances, tol) + 16 * rounding_error
    is_pending = (gaps - bounds.lower > tolerances) | (residuals > residual_limits)
    if not is_pending.any():
        return None
    first, last = np.flatnonzero(is_pending)[[0, -1]]
    # The random factor avoids repeating a shift that has a zero pivot.
    margins = rng.uniform(0.4, 0.6) * tolerances
    distances = np.maximum(gaps[last] - gaps, margins)
    is_unconverged = (residuals**2 > margins * distances) | (residuals > residual_limits)
    if not (bounds.upper < gaps).any():
        if not (is_pending & is_unconverged).any():
            return float(gaps[last] - margins[last])
        first = (is_pending & is_unconverged).argmax()
    upper = min(gaps[first], bounds.upper[first])
    shift = _bisect_logarithmically(bounds.lower[first], upper)
    if gaps[first] <= bounds.upper[first]:
        shift = max(shift, gaps[first] - residuals[first])  # some gap is within the residual
    return float(min(shift, upper - margins[first]))


def _bisect_logarithmically(low: float, high: float) -> float:
    """Return the midpoint on a signed logarithmic scale, because gaps cluster around zero."""
    unit = MAX_ABSOLUTE_TOLERANCE
    return float(unit * np.sinh((np.arcsinh(low / unit) + np.arcsinh(high / unit)) / 2))


def _apply_inverse(inverse: ShiftedInverse, residual: Array, out: Array, scratch: Array) -> None:
    out[:] = inverse.solve(residual)


def _filter_noise(
    inverse: ShiftedInverse, block: RitzBlock, shift: float, rng: np.random.Generator,
    residual: Array, out: Array, scratch: Array,
) -> None:  # fmt: skip
    """Set ``out`` to new vectors with gaps near ``shift``, which ``residual`` may not overlap."""
    mass, known_vectors = block.level.mass[:, None], block.vectors[:, block.gaps < shift]
    out[:] = rng.standard_normal(out.shape) / np.sqrt(mass)
    for _ in range(3):
        out[:] = inverse.solve(mass * out)
        out -= known_vectors @ (known_vectors.conj().T @ (mass * out))
        out /= abs(out).max()
