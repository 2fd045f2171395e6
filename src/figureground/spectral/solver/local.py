"""Pencils whose leading eigenvectors are localised on the nodes with the strongest order.

The pencil is solved on a subgraph, which bounds each gap from both sides:

- from below by the subgraph's gap, because dropping the edges to the other nodes only lowers a
  cut's cost, and those nodes have no gap below -max(``repulsion_ratio``) (Gershgorin);
- from above by the Ritz value of the zero-padded vectors in the whole pencil.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.accuracy import (
    ConvergenceError,
    compute_gap_tolerances,
    compute_residual_tolerances,
)
from figureground.spectral.solver.result import Embedding, normalize_phase

#: Called as (pencil, vector_count, tol).
type Solver = Callable[[Pencil, int, float], Embedding]

_MAX_SUBGRAPH_COUNT = 6


def solve_locally(pencil: Pencil, vector_count: int, tol: float, solve: Solver) -> Embedding | None:
    """Expand the subgraph until the bounds agree within ``tol``.

    Return None if that needs most of the nodes, or if ``solve`` does not converge on a subgraph.
    """
    terms = tuple(term._replace(graph=term.to_raw_matrix()) for term in pencil.terms)
    pencil = replace(pencil, terms=terms)
    ratio, mask = pencil.repulsion_ratio, np.zeros(len(pencil), bool)
    last_seed = min(16 * vector_count, len(pencil) - 1)
    mask[np.argpartition(-ratio, last_seed)[: last_seed + 1]] = True
    with suppress(ConvergenceError):
        # Any subgraph with its original degrees gives an upper bound on the last requested gap.
        seed_pencil = pencil.select_nodes(np.flatnonzero(_dilate_mask(pencil, mask)))
        last_gap = 1 - solve(seed_pencil, vector_count, 0.05).values[-1]
        mask = _dilate_mask(pencil, mask | (-ratio <= last_gap + 0.05 * abs(last_gap)))
        for subgraph_count in range(2, _MAX_SUBGRAPH_COUNT + 1):
            mask = _dilate_mask(pencil, mask)
            if mask.mean() > 0.6:
                break
            if result := _try_subgraph(pencil, mask, vector_count, tol, solve):
                return replace(result, steps=subgraph_count)
    return None


def _dilate_mask(pencil: Pencil, mask: Array) -> Array:
    """Return the node ``mask`` with all of its neighbours added."""
    dilated, nodes = mask.copy(), np.flatnonzero(mask)
    for term in pencil.terms:
        dilated[term.to_raw_matrix()[nodes].indices] = True
    return dilated


def _try_subgraph(
    pencil: Pencil, mask: Array, vector_count: int, tol: float, solve: Solver
) -> Embedding | None:
    """Return the zero-padded eigenpairs of the subgraph on ``mask``; None if they miss ``tol``."""
    nodes = np.flatnonzero(mask)
    rows = [term._replace(graph=term.to_raw_matrix()[nodes]).to_matrix() for term in pencil.terms]
    cut_matrices = [matrix[:, ~mask] for matrix in rows]
    cut_sums = np.sum([abs(matrix).sum(axis=1) for matrix in cut_matrices], axis=0)
    subgraph = pencil.select_nodes(nodes)
    relaxed = solve(
        replace(subgraph, repulsion=subgraph.repulsion + cut_sums), vector_count, tol / 2
    )
    vectors, lower_bounds = relaxed.vectors, 1 - relaxed.values
    energy = np.diag(lower_bounds) + vectors.conj().T @ (cut_sums[:, None] * vectors)
    gaps, coefficients = np.linalg.eigh(energy)
    tolerances = compute_gap_tolerances(gaps, vector_count, tol)
    if (gaps - lower_bounds > tolerances / 2).any():
        return None
    vectors = vectors @ coefficients
    diagonal = subgraph.repulsion[:, None] - np.outer(subgraph.degree, 1 - gaps)
    inner_residual = subgraph.weights @ vectors + diagonal * vectors
    cut_transpose = sum(cut_matrices[1:], cut_matrices[0]).T.tocsr()
    frontier = np.flatnonzero(np.diff(cut_transpose.indptr))
    outer_residual = cut_transpose[frontier] @ vectors.conj()
    inner_squares = (1 / subgraph.degree) @ abs(inner_residual) ** 2
    outer_squares = (1 / pencil.degree[~mask][frontier]) @ abs(outer_residual) ** 2
    residuals = np.sqrt(inner_squares + outer_squares)
    if (residuals > compute_residual_tolerances(gaps, tolerances, tol)).any():
        return None
    padded = np.zeros((len(pencil), vector_count), vectors.dtype)
    padded[nodes] = vectors
    return Embedding(1 - gaps, normalize_phase(padded, pencil.degree), residuals, "local", 1)
