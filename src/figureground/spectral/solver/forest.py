"""Graphs with few cycles: the worst case for multigrid, and the best for Gaussian elimination."""

from collections.abc import Callable
from functools import partial

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.block import RitzBlock
from figureground.spectral.solver.direct import factorise_system
from figureground.spectral.solver.level import Level
from figureground.spectral.solver.lobpcg import SMALL_GAP, run_lobpcg
from figureground.spectral.solver.simd import Span, load_lanes, scale_lanes, store_lanes


class ForestElimination:
    """Eliminates leaves repeatedly, without fill-in, and factorises the remaining core."""

    def __init__(self, pencil: Pencil) -> None:
        pairs, weights = np.column_stack(pencil.upper_triangle.coords), pencil.upper_triangle.data
        self._leaves, self._parents, edges = _prune_leaves(pairs, len(pencil))
        self._weights = np.where(
            self._leaves < self._parents, weights[edges], weights[edges].conj()
        )
        in_core = np.ones(len(pencil), bool)
        in_core[self._leaves] = False
        self._core = np.flatnonzero(in_core)
        self._core_weights = pencil.weights[self._core][:, self._core]
        self._pencil, self._self_loops = pencil, pencil.weights.diagonal().real

    def factorise_shifted(self, level: Level, shift: float) -> Callable[[Array], None]:
        """Return an in-place solver of (L - shift D) x = b. ``shift`` must be below every gap."""
        leaves, parents, core, scale = self._leaves, self._parents, self._core, level.scale
        pencil, self_loops = self._pencil, self._self_loops
        pivots = scale * ((1 - shift) * pencil.degree - pencil.repulsion - self_loops)
        multipliers = _eliminate_leaves(leaves, parents, scale * self._weights, pivots)
        core_diagonal = pivots[core] + scale * self_loops[core]
        solve_core = factorise_system(core_diagonal, scale * self._core_weights)
        inverse_pivots = (1 / pivots).astype(level.real_dtype)
        backward_multipliers = multipliers.astype(level.dtype)
        forward_multipliers = backward_multipliers.conj()

        def solve_block(block: Array) -> None:
            _propagate_rows(level.span, leaves, parents, forward_multipliers, 1, block)
            core_solution = solve_core(block[core].astype(level.double_dtype))
            level.scale_rows(inverse_pivots, block, block)[core] = core_solution
            _propagate_rows(level.span, parents, leaves, backward_multipliers, -1, block)

        return solve_block


def solve_forest(
    pencil: Pencil, level: Level, vector_count: int, tol: float, max_steps: int
) -> tuple[RitzBlock, bool]:
    """Run LOBPCG with the exact inverse. Return the block, and whether it converged."""
    forest = ForestElimination(pencil)
    lower_bound = min(level.lower_bound, 0) - 1e-6 * abs(level.lower_bound) - 1e-10
    block = _compute_initial_block(forest, level, lower_bound)
    run_step = partial(_run_exact_step, forest, lower_bound)
    return block, run_lobpcg(block, run_step, vector_count, tol, max_steps)


def _compute_initial_block(
    forest: ForestElimination, level: Level, lower_bound: float
) -> RitzBlock:
    """Filter noise with a polynomial in the inverse. ``lower_bound`` is strictly below every gap.

    A higher degree, or a shift nearer the first gap, would amplify the first vectors so much that
    single precision would lose the others.
    """
    block = RitzBlock.from_noise(level)
    gap_range = level.width / level.node_count / 2  # initially that of a random recursive tree
    for root_count in (0, 3, 3):
        shift = lower_bound - gap_range / 10
        solve, cutoff = forest.factorise_shifted(level, shift), 1.1 * gap_range
        x, out = block.vectors, block.scratch
        # Each factor has a root at a gap beyond the block's range; the last has it at infinity.
        for root in np.cos(np.pi / 2 * (np.arange(root_count) + 0.5) / (root_count + 1)) ** 2:
            solve(level.apply_operator(x, out, shift + cutoff / root, gain=root))
            x, out = out, x
        solve(level.scale_rows(level.mass * level.real_dtype.type(cutoff), x, block.vectors))
        block.apply_rayleigh_ritz()
        if (gap_range := max(block.gaps[-1] - lower_bound, -lower_bound)) > SMALL_GAP:
            break
    return block


def _run_exact_step(forest: ForestElimination, lower_bound: float, block: RitzBlock) -> float:
    """Run one LOBPCG step with the exact shifted inverse, and return the shift."""
    # With a shift nearer the first gap, rounding error along its vector would dominate.
    shift = lower_bound - max(block.gaps[-1] - lower_bound, 0) / 100
    solve = forest.factorise_shifted(block.level, shift)

    def apply_inverse(residual: Array, out: Array, scratch: Array) -> None:
        np.copyto(out, residual)
        solve(out)

    block.run_lobpcg_step(apply_inverse)
    return float(shift)


@kernel
def _prune_leaves(pairs: Array, node_count: int) -> tuple[Array, Array, Array]:
    """Return the leaves in elimination order, their parents, and the edges to those parents."""
    # At a leaf, the sum of the indices of the incident edges is the index of its only edge.
    degree, edge_sums = np.zeros(node_count, np.int64), np.zeros(node_count, np.int64)
    for edge in range(len(pairs)):
        for node in pairs[edge]:
            degree[node] += 1
            edge_sums[node] += edge
    leaves, parents = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    leaf_count = 0
    for first_leaf in range(node_count):
        leaf = first_leaf
        while degree[leaf] == 1:
            edge = edge_sums[leaf]
            parent = pairs[edge, 0] + pairs[edge, 1] - leaf
            leaves[leaf_count], parents[leaf_count] = leaf, parent
            degree[leaf] = 0
            degree[parent] -= 1
            edge_sums[parent] -= edge
            leaf, leaf_count = parent, leaf_count + 1
    return leaves[:leaf_count], parents[:leaf_count], edge_sums[leaves[:leaf_count]]


@kernel
def _eliminate_leaves(leaves: Array, parents: Array, weights: Array, pivots: Array) -> Array:
    """Update ``pivots``, initially the diagonal, and return each leaf's weight / pivot."""
    multipliers = np.empty_like(weights)
    for step in range(len(leaves)):
        multipliers[step] = weights[step] / pivots[leaves[step]]
        pivots[parents[step]] -= (multipliers[step] * weights[step].conjugate()).real
    return multipliers


@kernel
def _propagate_rows(
    span: Span, sources: Array, targets: Array, multipliers: Array, direction: int, block: Array
) -> None:
    """Run block[targets] += multipliers * block[sources], in reverse if ``direction`` is -1."""
    for index in range(len(multipliers)):
        step = index if direction > 0 else len(multipliers) - 1 - index
        for column in range(0, block.shape[1], len(span)):
            update = scale_lanes(multipliers[step], load_lanes(block, sources[step], column, span))
            current = load_lanes(block, targets[step], column, span)
            store_lanes(block, targets[step], column, current + update)
