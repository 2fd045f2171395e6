"""Sparse direct solvers, for systems whose factors stay sparse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Sparse

#: SuperLU's options for diagonal pivots, and no zero padding of supernodes.
_OPTIONS: dict[str, Any] = {"diag_pivot_thresh": 0, "relax": 1, "options": {"SymmetricMode": True}}
_MINIMUM_DEGREE = "MMD_AT_PLUS_A"


def factorise_hermitian(diagonal: Array, weights: Sparse, ordering: str, panel_size: int) -> Any:
    """Return SuperLU's factors of diag(diagonal) - weights. Only a zero pivot is exchanged."""
    from scipy.sparse.linalg import splu

    system = (diags_array(diagonal) - weights).tocsc()
    return splu(system, ordering, panel_size=panel_size, **_OPTIONS)


def compute_elimination_order(pattern: Sparse) -> Array:
    """Return the nodes of a non-negative symmetric matrix in minimum-degree order."""
    from scipy.sparse.linalg import spilu

    # SciPy exposes the order only with a factorisation. This one drops every off-diagonal entry.
    system = (diags_array(2 * pattern.sum(axis=1) + 1) - pattern).tocsc()
    factors = spilu(system, 1.0, 1.0, permc_spec=_MINIMUM_DEGREE, panel_size=1, **_OPTIONS)
    return np.argsort(factors.perm_c)


def factorise_system(diagonal: Array, weights: Sparse) -> Callable[[Array], Array]:
    """Factorise the positive definite diag(diagonal) - weights, and return its solve function."""
    # These factors have too few dense blocks to gain from panels.
    factors = factorise_hermitian(diagonal, weights, _MINIMUM_DEGREE, panel_size=1)
    return lambda rhs: np.asarray(factors.solve(rhs))


def run_inverse_iteration(degree: Array, weights: Sparse, tol: float) -> Array | None:
    """Return the leading eigenvector of (weights, diag(degree)), or None after 30 iterations.

    It starts from the constant vector, and converges in a few iterations if the leading
    eigenvalue is much closer to 1 than the second.
    """
    solve = factorise_system(degree * (1 + 1e-11), weights)
    vector = np.ones(len(degree), weights.dtype)
    for _ in range(30):
        previous, vector = vector, solve(degree * vector)
        vector /= vector[abs(vector).argmax()]
        overlap = np.vdot(previous, vector)
        if abs(vector - previous * overlap / abs(overlap)).max() < tol:
            return vector
    return None


def build_smoother(attraction: Sparse, data_weights: Array) -> Callable[[Array], Array]:
    """Return a function that smooths targets t, (nodes, columns), on the graph.

    Its result x minimises sum(attraction[j, k] (x[j] - x[k])^2) + sum(data_weights (x - t)^2).
    All ``data_weights`` must be positive.
    """
    solve = factorise_system(attraction.sum(axis=1) + data_weights, attraction)
    return lambda targets: solve(data_weights[:, None] * targets)
