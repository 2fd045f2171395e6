"""The solver's entry points: ``embed`` for users' graphs, and ``solve_pencil`` for a pencil."""

from dataclasses import replace
from typing import get_args

import numpy as np

from figureground.runtime.arrays import require_choice, require_positive_integer
from figureground.runtime.blas import limit_blas_threads
from figureground.spectral.matrices import Graph
from figureground.spectral.pencil import Pencil, build_pencil
from figureground.spectral.solver.choice import choose_methods
from figureground.spectral.solver.methods import run_methods
from figureground.spectral.solver.result import Embedding, Method

DEFAULT_TOL = 2e-3


def embed(
    weights: Graph,
    n_vectors: int,
    order: Graph | None = None,
    angle: float | None = None,
    tol: float = DEFAULT_TOL,
    *,
    method: Method | None = None,
) -> Embedding:
    """Compute the largest eigenpairs of the normalized cut's pencil (N + W + iR, D).

    W holds the weights, N the row sums of their repulsion, R the order and D the degrees. See Yu
    and Shi, "Segmentation with Pairwise Attraction and Repulsion" for R, and "Perceiving Shapes
    through Region and Boundary Interaction" for N.

    Parameters
    ----------
    weights : (nodes, nodes)
        A symmetric or Hermitian matrix (dense or SciPy sparse), a ``GridGraph``, or a list of
        them. Positive weights attract and negative weights repel.
    n_vectors
        The number of eigenpairs. A node of zero degree adds none, and is zero in every vector.
    order : (nodes, nodes)
        Skew-symmetric; ``order[j, k] > 0`` puts j in front of k, which gives j the larger phase.
    angle
        If set, ``order`` specifies a phase difference of this many radians, and adds to the degree.
    tol
        Each eigenvalue's error is at most ``tol * |1 - value| + 1e-9``.
    method
        "dense", "filter", "multigrid", "forest", "local" or "shift_invert", to use only that
        method. By default it is chosen from the graph, with "shift_invert" as the last fallback.

    Returns
    -------
    Embedding
        With ``values`` (n_vectors,), descending, and ``vectors`` (nodes, n_vectors).

    Raises
    ------
    ConvergenceError
        If ``method`` could not reach ``tol``; by default, only if the graph is also too large to
        factorise in 4 GB.

    >>> result = embed([[0, 1, 0], [1, 0, 1], [0, 1, 0]], 1)
    >>> result.values.round(6), result.method
    (array([1.]), 'dense')
    """
    vector_count = require_positive_integer(n_vectors, "n_vectors")
    if not 0 < tol < 1:
        raise ValueError(f"tol must be between 0 and 1, exclusive; got {tol}")
    if method is not None:
        require_choice(method, "method", get_args(Method.__value__))
    return solve_pencil(build_pencil(weights, order, angle), vector_count, tol, method)


def solve_pencil(
    pencil: Pencil, vector_count: int, tol: float = DEFAULT_TOL, method: Method | None = None
) -> Embedding:
    """Return the ``vector_count`` largest eigenpairs. Nodes of zero degree get zero entries."""
    # A degree that would underflow when scaled by the largest degree counts as zero.
    active_nodes = np.flatnonzero(pencil.degree > max(1e-280 * pencil.degree.max(), 1e-307))
    if vector_count > len(active_nodes):
        raise ValueError(
            f"n_vectors must be at most {len(active_nodes)}, the number of nodes of non-zero "
            f"degree; got {vector_count}"
        )
    active = pencil if len(active_nodes) == len(pencil) else pencil.select_nodes(active_nodes)
    with limit_blas_threads():
        methods = [method] if method else choose_methods(active, vector_count)
        result = run_methods(methods, active, vector_count, tol)
    if active is pencil:
        return result
    vectors = np.zeros((len(pencil), vector_count), result.vectors.dtype)
    vectors[active_nodes] = result.vectors
    return replace(result, vectors=vectors)
