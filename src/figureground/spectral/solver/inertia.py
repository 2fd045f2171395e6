"""Sparse factorisations of L - shift D, which count the gaps below the shift.

By Sylvester's law of inertia, that count is the number of negative pivots.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.matrices import Sparse, with_data
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.direct import compute_elimination_order, factorise_hermitian


class ShiftedInverse(NamedTuple):
    #: Maps b, (nodes, columns), to the solution x of (L - shift D) x = b.
    solve: Callable[[Array], Array]
    count_below: int  #: the number of gaps below the shift


class ShiftedSystem:
    """A pencil in a fill-reducing order and scaled to unit degrees, to factorise at any shift."""

    def __init__(self, pencil: Pencil, nodes: Array) -> None:
        self._nodes, self._row_scale = nodes, pencil.degree[nodes, None] ** -0.5
        scaling = diags_array(self._row_scale[:, 0])
        self._weights = (scaling @ pencil.weights[nodes][:, nodes] @ scaling).tocsc()
        self._diagonal = (1 - pencil.repulsion / pencil.degree)[nodes]

    @classmethod
    def from_pencil(cls, pencil: Pencil, max_bytes: float) -> Self | None:
        """Return None if a factorisation would need more than ``max_bytes``."""
        # SuperLU stores both triangles with 32-bit indices, and copies them to expose the pivots.
        max_entry_count = int(max_bytes / (4 * (20 if pencil.is_complex else 12)))
        if pencil.entry_count > 2 * max_entry_count:
            return None
        pattern = with_data(pencil.weights, np.ones(pencil.weights.nnz))
        pattern = csr_array(pattern + pattern.T)  # rounding may leave an entry in one triangle only
        # Ordering a large graph without small separators takes hours. The factor 2 allows for the
        # estimate's error.
        if (_estimate_separator_size(pattern) / 2) ** 2 / 2 > max_entry_count:
            return None
        nodes = compute_elimination_order(pattern)
        pattern = pattern[nodes][:, nodes]
        entry_count = count_factor_entries(pattern.indptr, pattern.indices, max_entry_count)
        return cls(pencil, nodes) if entry_count <= max_entry_count else None

    def factorise(self, shift: float) -> ShiftedInverse | None:
        """Return None if a pivot is exactly zero."""
        try:
            factors = factorise_hermitian(self._diagonal - shift, self._weights, "NATURAL", 8)
        except RuntimeError:  # "Factor is exactly singular"
            return None
        if not np.array_equal(factors.perm_r, factors.perm_c):
            return None

        def solve(rhs: Array) -> Array:
            solution = np.empty_like(rhs)
            scaled_rhs = self._row_scale * rhs[self._nodes]
            solution[self._nodes] = self._row_scale * factors.solve(scaled_rhs)
            return solution

        return ShiftedInverse(solve, int(np.count_nonzero(factors.U.diagonal().real < 0)))


def _estimate_separator_size(pattern: Sparse) -> int:
    """Estimate the size of the factor's largest dense block.

    Each level of a breadth-first search is a separator. Nodes with at most two neighbours cause
    no fill-in, and removing one node from each independent cycle leaves a forest.
    """
    from scipy.sparse.csgraph import connected_components, dijkstra

    component_count, components = connected_components(pattern, directed=False)
    roots = np.unique(components, return_index=True)[1]
    depths = dijkstra(pattern, indices=roots, unweighted=True, min_only=True).astype(np.int64)
    neighbour_counts = np.diff(pattern.indptr) - (pattern.diagonal() != 0)
    level_keys = (depths * component_count + components)[neighbour_counts > 2]
    cycle_count = neighbour_counts.sum() // 2 - len(components) + component_count
    return int(min(np.unique(level_keys, return_counts=True)[1].max(initial=0), cycle_count))


@kernel
def count_factor_entries(indptr: Array, indices: Array, limit: int) -> int:
    """Count the entries of the Cholesky factor of a symmetric CSR pattern; stop above ``limit``.

    A row of the factor is the union of the elimination tree's paths up from the row's entries.
    """
    node_count = len(indptr) - 1
    parents, last_rows = np.full(node_count, -1), np.full(node_count, -1)
    entry_count = node_count
    for row in range(node_count):
        for entry in range(indptr[row], indptr[row + 1]):
            node = np.int64(indices[entry])
            while node < row and last_rows[node] != row:
                if parents[node] < 0:
                    parents[node] = row
                last_rows[node] = row
                node = parents[node]
                entry_count += 1
        if entry_count > limit:
            break
    return entry_count
