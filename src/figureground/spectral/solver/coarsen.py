"""Aggregation of nodes along strong edges, which defines the next coarser multigrid level."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.solver.level import Level
from figureground.spectral.sparse_rows import (
    SparseRows,
    compute_magnitude,
    get_entry,
    get_row_range,
)

#: Strength-of-connection thresholds, for the finest level and for all others.
FINE_STRENGTH, COARSE_STRENGTH = 0.5, 0.3

#: With less of the weight inside groups, the coarse level has as many entries as the fine one.
_MIN_INTERNAL_FRACTION = 0.12


def aggregate_nodes(level: Level, strength: float) -> tuple[Array, Array | None]:
    """Return each node's group and its unit-modulus rotation relative to that group.

    The rotations are None unless edges have signs or phases. An edge is strong if it exceeds
    ``strength`` times the largest magnitude, and the diagonal's excess over the sum of the
    magnitudes, in the rows of both of its nodes.
    """
    # A node of high mass and weak edges is nearly an eigenvector, which a group cannot represent.
    node_gaps = level.diagonal * level.inverse_mass
    candidates = np.argpartition(node_gaps, 2 * level.width)[: 2 * level.width]
    singletons = np.sort(candidates[node_gaps[candidates] < 0.5 * node_gaps.mean()])
    groups = np.full(level.node_count, -1, np.int32)
    groups[singletons] = np.arange(len(singletons))
    # Unless gaps are clearly negative, a sign or phase is only a rotation between two nodes.
    min_gap = -0.02 if level.dtype.kind == "c" else -1e-6
    needs_rotations = level.lower_bound > min_gap and level.remainder.any()
    rotations = np.ones(level.node_count, level.dtype) if needs_rotations else None
    # Conflicting signs or phases inside a coarse node add to its diagonal. In one group with such
    # a node, its neighbours would be missing from the smooth vectors of the coarser levels.
    excess = level.diagonal - level.radius - max(level.lower_bound, 0) * level.mass
    thresholds = strength * np.maximum(level.max_magnitude, excess, dtype=level.real_dtype)
    thresholds[level.max_magnitude == 0] = 0
    _assign_groups(level.rows, thresholds, len(singletons), groups, rotations)
    if rotations is not None:
        _relax_rotations(level.rows, groups, rotations)
    return groups, rotations


def is_effective_coarsening(level: Level, groups: Array) -> bool:
    """Return whether ``groups`` reduce both the node count and, on a sample, the edge weight."""
    rows, columns, weights = level.edge_sample
    is_internal = groups[rows] == groups[columns]
    has_internal_weight = weights @ is_internal >= _MIN_INTERNAL_FRACTION * weights.sum()
    return bool(has_internal_weight and groups.max() < 0.8 * level.node_count)


@kernel
def _compute_strength(weight: complex, rotations: Array | None) -> float:
    return weight.real if rotations is None else compute_magnitude(weight)


@kernel
def _assign_groups(
    rows: SparseRows, thresholds: Array, singleton_count: int, groups: Array,
    rotations: Array | None,
) -> None:  # fmt: skip
    group_count = singleton_count
    # Pass 1: a node whose strong neighbours are mostly unassigned forms a group with those.
    for node in range(len(groups)):
        if groups[node] >= 0:
            continue
        unassigned_count, assigned_count = 0, 0
        begin, end, cursor = get_row_range(rows, node)
        for entry in range(begin, end):
            neighbour, weight = get_entry(rows, cursor, entry)
            threshold = max(thresholds[node], thresholds[neighbour])
            is_strong = _compute_strength(weight, rotations) > threshold
            unassigned_count += is_strong & (groups[neighbour] < 0)
            assigned_count += is_strong & (groups[neighbour] >= 0)
        if unassigned_count > 2 * assigned_count:
            for entry in range(begin, end):
                neighbour, weight = get_entry(rows, cursor, entry)
                if groups[neighbour] < 0 and _compute_strength(weight, rotations) > max(
                    thresholds[node], thresholds[neighbour]
                ):
                    groups[neighbour] = group_count
                    if rotations is not None:
                        rotations[neighbour] = weight.conjugate() / abs(weight)
            groups[node] = group_count
            group_count += 1
    # Pass 2: other nodes join their strongest neighbour's group. Isolated nodes share one group.
    isolated_group = -1
    for node in range(len(groups)):
        if groups[node] >= 0:
            continue
        best_group, best_strength = -1, thresholds[node]
        begin, end, cursor = get_row_range(rows, node)
        for entry in range(begin, end):
            neighbour, weight = get_entry(rows, cursor, entry)
            strength = _compute_strength(weight, rotations)
            if strength > best_strength and groups[neighbour] >= singleton_count:
                best_group, best_strength = groups[neighbour], strength
                if rotations is not None:
                    rotations[node] = rotations[neighbour] * (weight / abs(weight))
        if thresholds[node] == 0:
            best_group = isolated_group
        if best_group < 0:
            best_group, group_count = group_count, group_count + 1
        if thresholds[node] == 0:
            isolated_group = best_group
        groups[node] = best_group


@kernel
def _relax_rotations(rows: SparseRows, groups: Array, rotations: Array) -> None:
    """Align each node's rotation with all of its neighbours in its group.

    A rotation from one edge conflicts with the node's other edges. That multiplies the coarse gap
    of a localised eigenvector by up to the number of those edges, and the block then omits it.
    """
    for node in range(len(groups)):
        total = 0 * rotations[node]
        begin, end, cursor = get_row_range(rows, node)
        for entry in range(begin, end):
            neighbour, weight = get_entry(rows, cursor, entry)
            if groups[neighbour] == groups[node]:
                total += weight * rotations[neighbour]
        if total != 0:
            rotations[node] = total / abs(total)
