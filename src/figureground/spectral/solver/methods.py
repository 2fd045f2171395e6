"""The fallback sequence over methods and precisions."""

import numpy as np

from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.accuracy import ConvergenceError
from figureground.spectral.solver.block import RitzBlock
from figureground.spectral.solver.chebyshev_filter import solve_by_filter
from figureground.spectral.solver.choice import (
    FILTER_MATVEC_BUDGET,
    MAX_FACTOR_BYTES,
    choose_methods,
    choose_step_limit,
)
from figureground.spectral.solver.dense import solve_dense
from figureground.spectral.solver.forest import solve_forest
from figureground.spectral.solver.inertia import ShiftedSystem
from figureground.spectral.solver.level import Level, compute_block_width
from figureground.spectral.solver.lobpcg import solve_by_multigrid, solve_by_unsigned_multigrid
from figureground.spectral.solver.local import solve_locally
from figureground.spectral.solver.result import Embedding, Method, normalize_phase
from figureground.spectral.solver.shift_invert import solve_by_shift_invert


@np.errstate(over="ignore", invalid="ignore")
def run_methods(methods: list[Method], pencil: Pencil, vector_count: int, tol: float) -> Embedding:
    """Return the result of the first of ``methods`` that converges. Degrees must be positive.

    Multigrid resumes from the filter's unconverged block. If "shift_invert" is a fallback and its
    factors exceed the memory limit, multigrid on the unsigned graph replaces it.
    """
    filtered: RitzBlock | None = None
    system, reason, width = None, "", compute_block_width(vector_count, len(pencil))
    for method in methods:
        # An iterative method's basis has three blocks, which must be linearly independent.
        if method == "dense" or len(pencil) < 3 * width:
            gaps, vectors, residuals = solve_dense(pencil, vector_count)
            vectors = normalize_phase(vectors, pencil.degree)
            return Embedding(1 - gaps, vectors, residuals, "dense", 0)
        if method == "local":
            if result := solve_locally(pencil, vector_count, tol, _solve_subgraph):
                return result
            continue
        if method == "shift_invert":
            system = ShiftedSystem.from_pencil(pencil, MAX_FACTOR_BYTES)
            if system is None:
                reason = f" (its factors would exceed {MAX_FACTOR_BYTES / 1e9:g} GB)"
                if len(methods) == 1:
                    break
        has_fallback = method != methods[-1]
        matvec_budget = FILTER_MATVEC_BUDGET if has_fallback else np.inf
        limits = vector_count, tol, choose_step_limit(method, pencil, has_fallback)
        for dtype in _choose_dtypes(method, pencil, tol):
            initial = filtered if filtered and filtered.level.dtype == dtype else None
            level = initial.level if initial else Level(pencil, dtype, width)
            try:
                if method == "filter":
                    block, converged = solve_by_filter(level, vector_count, tol, matvec_budget)
                elif method == "forest":
                    block, converged = solve_forest(pencil, level, *limits)
                elif method == "multigrid":
                    block, converged = solve_by_multigrid(pencil, level, initial, *limits)
                elif system:
                    block, converged = solve_by_shift_invert(system, level, vector_count, tol)
                else:
                    method = "multigrid"
                    block, converged = solve_by_unsigned_multigrid(pencil, level, *limits)
            except np.linalg.LinAlgError:
                continue  # a cycle overflows if its shift is above a gap that the block lacks
            if converged and block.has_sufficient_precision(vector_count, tol):
                values = 1 - block.compute_final_gaps()[:vector_count]
                residuals = block.residual_norms[:vector_count]
                vectors = block.vectors[:, :vector_count]
                steps = block.step_count or block.matvec_count
                del block, initial, filtered  # free the work arrays before allocating the result
                vectors = normalize_phase(vectors, pencil.degree, level.scale**0.5)
                return Embedding(values, vectors, residuals, method, steps)
            if method == "filter" and not converged and has_fallback:
                filtered = block  # convergence is slow, which higher precision would not fix
                break
    raise ConvergenceError(
        f"the eigenvalues did not converge to tol={tol:g} with method "
        f"{' or '.join(map(repr, methods))}{reason}; try a larger tol, a different n_vectors, or "
        "one connected component at a time"
    )


def _solve_subgraph(pencil: Pencil, vector_count: int, tol: float) -> Embedding:
    candidates = choose_methods(pencil, vector_count)
    methods: list[Method] = [method for method in candidates if method != "local"]
    return run_methods(methods, pencil, vector_count, tol)


def _choose_dtypes(method: Method, pencil: Pencil, tol: float) -> list[type]:
    """Return the precisions to try, in order."""
    single, double = (np.complex64, complex) if pencil.is_complex else (np.float32, float)
    fits_single = pencil.degree.min() > 1e-15 * pencil.degree.max()
    # With signs or phases, rounding perturbs the lowest gap, just below which the forest shifts.
    needs_double = method == "forest" and (pencil.is_complex or pencil.repulsion.any())
    needs_double |= method == "shift_invert"
    return [single, double] if tol >= 1e-4 and fits_single and not needs_double else [double]
