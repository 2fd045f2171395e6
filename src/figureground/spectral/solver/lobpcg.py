"""LOBPCG, its stopping criterion, and its use with a multigrid preconditioner.

See "Toward the optimal preconditioned eigensolver: locally optimal block preconditioned conjugate
gradient method" (Knyazev, 2001).
"""

import operator
from collections.abc import Callable
from functools import cache, partial, reduce

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.accuracy import (
    compute_gap_tolerances,
    compute_residual_tolerances,
    compute_separations,
    estimate_gap_errors,
    estimate_next_gap,
)
from figureground.spectral.solver.block import RitzBlock
from figureground.spectral.solver.chebyshev_filter import solve_by_filter
from figureground.spectral.solver.level import Level
from figureground.spectral.solver.multigrid import Multigrid
from figureground.spectral.solver.polynomial import apply_polynomial

#: Runs one step. Returns the shift s if its preconditioner approximates (L - s D)^-1, else None.
type StepFunction = Callable[[RitzBlock], float | None]

#: An inverse preconditions better than a polynomial only while every |gap| is below this.
SMALL_GAP = 0.04
#: LOBPCG steps for the initial block: on the finest level, on the second, and on each coarser one.
_INITIAL_STEP_COUNTS = (0, 5, 3)
#: If single precision has not converged by this step, it has stagnated at its rounding error.
_MAX_SINGLE_STEPS = 60


def run_lobpcg(
    block: RitzBlock, run_step: StepFunction, vector_count: int, tol: float, max_steps: int
) -> bool:
    """Iterate on ``block``, and return whether it converged.

    A gap has converged if its residual bound, or its extrapolated remaining decrease, is within
    the tolerance.
    """
    level = block.level
    previous_max_change, previous_changes = np.inf, np.full_like(block.gaps, np.inf)
    for step in range(max_steps if level.is_double else min(max_steps, _MAX_SINGLE_STEPS)):
        previous_gaps, shift = block.gaps, run_step(block)
        gaps, residuals, changes = block.gaps, block.residual_norms, abs(previous_gaps - block.gaps)
        tolerances = np.maximum(
            compute_gap_tolerances(gaps, vector_count, tol), block.estimate_rounding_errors()
        )
        next_gap = estimate_next_gap(gaps, residuals, level.upper_bound)
        min_overlap = level.width / level.node_count
        separations = compute_separations(gaps, tolerances, vector_count, next_gap, min_overlap)
        errors = estimate_gap_errors(gaps, residuals, separations, level.lower_bound)
        max_change = max(float((changes / tolerances).max()), 1e-300)
        if shift is not None:
            # After many slow steps, a geometric series at the last rate underestimates the tail.
            rate = np.clip(max_change / previous_max_change, 0.4, 0.95)
            observed_tail = max(rate / (1 - rate), step**2 / 4)
            tails = np.maximum(observed_tail, _compute_ideal_tail(gaps - shift, separations))
            # Ill-conditioned pencils run in double precision and converge irregularly, so one
            # small change is insufficient.
            recent = np.maximum(changes, previous_changes / 2) if level.is_double else changes
            errors = np.minimum(errors, recent * tails)
        has_small_residual = residuals < compute_residual_tolerances(gaps, tolerances, tol)
        if has_small_residual[:vector_count].all() and (errors < tolerances).all():
            return True
        if step > 2 and not block.has_sufficient_precision(vector_count, tol):
            break
        previous_max_change, previous_changes = max_change, changes
    return False


def _compute_ideal_tail(shifted_gaps: Array, separations: Array) -> Array:
    """Return the remaining decrease over the last decrease, q / (1 - q), for an exact inverse.

    Inverse iteration reduces a gap's error by q = (shifted_gap / (shifted_gap + separation))^2.
    """
    tail: Array = shifted_gaps**2 / (separations * (separations + 2 * abs(shifted_gaps)))
    return tail


def solve_by_multigrid(
    pencil: Pencil,
    level: Level,
    filtered: RitzBlock | None,
    vector_count: int,
    tol: float,
    max_steps: int,
) -> tuple[RitzBlock, bool]:
    """Run LOBPCG with a multigrid cycle. Return the block, and whether it converged.

    A polynomial replaces the cycle if the graph does not coarsen or the gaps are large.
    ``filtered`` is the unconverged result of the Chebyshev filter, if that ran first.
    """
    get_multigrid = cache(partial(Multigrid.from_level, level))
    # Coarse levels represent only smooth eigenvectors: not those of large gaps, nor the localised
    # ones that repulsion and order cause. Noise overlaps all of them.
    block = None
    is_smooth = not pencil.repulsion_ratio.any() and not _has_large_gaps(filtered)
    if is_smooth and (multigrid := get_multigrid()):
        block = _initialise_from_coarse_levels(multigrid, vector_count)
    if not block or _has_large_gaps(block):
        block = filtered or solve_by_filter(level, vector_count, tol, matvec_budget=0)[0]
    run_step = partial(_run_multigrid_step, get_multigrid, vector_count)
    return block, run_lobpcg(block, run_step, vector_count, tol, max_steps)


def solve_by_unsigned_multigrid(
    pencil: Pencil, level: Level, vector_count: int, tol: float, max_steps: int
) -> tuple[RitzBlock, bool]:
    """Alternate polynomial steps with multigrid steps for the graph of the weights' magnitudes.

    This solves pencils with a few negative gaps below a cluster near zero, for which no single
    shift suits the whole block. The polynomial converges the negative gaps. Away from their
    vectors L resembles the unsigned Laplacian, whose cycle is definite at any negative shift.
    """
    block = solve_by_filter(level, vector_count, tol, matvec_budget=0)[0]
    # An order adds to the degrees only in the angular form.
    terms = [term for term in pencil.terms if not term.is_order or pencil.order_sums is None]
    magnitudes = reduce(operator.add, (abs(term.to_raw_matrix()) for term in terms))
    unsigned = Pencil.from_matrix(magnitudes, pencil.degree, np.zeros(len(pencil)))
    multigrid = Multigrid.from_level(Level(unsigned, level.dtype, level.width))

    def run_step(block: RitzBlock) -> float | None:
        block.run_lobpcg_step(partial(apply_polynomial, level, block.gaps, vector_count))
        if multigrid is None:
            return None
        shift = -max(0.3 * abs(float(block.gaps[vector_count - 1])), 1e-9)
        multigrid.set_shift(shift)
        block.run_lobpcg_step(partial(multigrid.run_cycle, 0))
        return shift

    return block, run_lobpcg(block, run_step, vector_count, tol, max_steps)


def _has_large_gaps(block: RitzBlock | None) -> bool:
    return block is not None and bool(abs(block.gaps).max() >= SMALL_GAP)


def _initialise_from_coarse_levels(multigrid: Multigrid, vector_count: int) -> RitzBlock:
    """Solve the coarsest level, then interpolate and refine the vectors on each finer level."""
    *finer_levels, coarsest = multigrid.levels
    if multigrid.coarsest_eigenpairs:
        eigenpairs = multigrid.coarsest_eigenpairs
        gaps, vectors = (array[..., : coarsest.width].copy() for array in eigenpairs)
    else:
        block = solve_by_filter(coarsest, vector_count, 0.01, matvec_budget=1000)[0]
        gaps, vectors = block.gaps, block.vectors
    for index, level in reversed(list(enumerate(finer_levels))):
        block = RitzBlock(level)
        multigrid.set_shift(-max(abs(gaps)))
        multigrid.interpolate_block(index, vectors, block.vectors)
        jacobi_weights = multigrid.get_jacobi_weights(index)
        for source, out in ((block.vectors, block.scratch), (block.scratch, block.vectors)):
            level.apply_operator(source, out, row_scale=jacobi_weights, x_factor=1.0, gain=-1.0)
        block.apply_rayleigh_ritz()
        for _ in range(_INITIAL_STEP_COUNTS[min(index, 2)]):
            _run_multigrid_step(lambda: multigrid, vector_count, block)
        gaps, vectors = block.gaps, block.vectors
    return block


def _run_multigrid_step(
    get_multigrid: Callable[[], Multigrid | None], vector_count: int, block: RitzBlock
) -> float | None:
    """Run one LOBPCG step. Return the cycle's shift, or None if the polynomial was used."""
    gaps = block.gaps
    if _has_large_gaps(block) or not (multigrid := get_multigrid()):
        block.run_lobpcg_step(partial(apply_polynomial, block.level, gaps, vector_count))
        return None
    # The shift must be below the lowest gap: an indefinite cycle does not converge.
    shift = float(min(gaps[0], 0) * 1.2 - max(0.05 * (gaps[-1] - gaps[0]), 1e-9))
    multigrid.set_shift(shift)
    block.run_lobpcg_step(partial(multigrid.run_cycle, multigrid.levels.index(block.level)))
    return shift
