"""Single-node moves between groups, to refine a partition or to build small aggregates.

A node's *excess* for a group is its weight to the group minus the expected weight in a random graph
with the same degrees, ``null_density * degree * volume``. A higher excess is a higher modularity.
"""

import numpy as np

from figureground.clustering.metrics import compute_degrees, is_signed, sum_internal_weights
from figureground.runtime.arrays import Array, renumber_by_first_occurrence
from figureground.runtime.compilation import kernel
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.matrices import Sparse

_MAX_ASSOCIATION_SWEEPS, _MAX_MODULARITY_SWEEPS = 30, 8


def maximise_association(weights: Sparse, labels: Array, is_movable: Array | None = None) -> Array:
    """Return the labels after moves that each increase both association and modularity.

    Association alone would remove the weakly connected members of a dense cluster. ``weights`` is
    symmetric and has no self-loops. No cluster becomes empty.
    """
    degrees, labels = compute_degrees(weights), labels.astype(np.int32)
    is_movable = degrees > 0 if is_movable is None else is_movable & (degrees > 0)
    _run_association_sweeps(
        weights.indptr, weights.indices, weights.data, degrees, labels, is_movable,
        is_movable.copy(), sum_internal_weights(weights, labels), np.bincount(labels, degrees),
        np.bincount(labels), is_signed(weights), _compute_null_density(weights, degrees),
    )  # fmt: skip
    return labels


def aggregate_nodes(weights: Sparse, degrees: Array, aggregate_count: int) -> Array:
    """Label about ``aggregate_count`` densely connected aggregates of similar volume.

    This is the Louvain method of "Fast unfolding of communities in large networks", with an upper
    bound on the volume of a group.
    """
    aggregates = np.arange(len(degrees), dtype=np.int32)
    max_volume = 1.5 * degrees.sum() / aggregate_count
    null_density = _compute_null_density(weights, degrees)
    while True:
        labels = np.arange(len(degrees), dtype=np.int32)
        _run_modularity_sweeps(
            weights.indptr, weights.indices, weights.data, degrees, labels, degrees.copy(),
            np.ones(len(degrees), bool), null_density, max_volume,
        )  # fmt: skip
        labels = renumber_by_first_occurrence(labels)
        aggregates, group_count = labels[aggregates], labels.max() + 1
        if group_count <= aggregate_count or group_count > 0.95 * len(labels):
            return aggregates
        weights, degrees = contract_matrix(weights, labels), np.bincount(labels, degrees)


def _compute_null_density(weights: Sparse, degrees: Array) -> float:
    """Return a random graph's weight between two nodes, divided by the product of their degrees."""
    return float(max(weights.data.sum(), 0) / degrees.sum() ** 2)


@kernel
def _accumulate_group_weights(
    indptr: Array, indices: Array, data: Array, labels: Array, node: int, group_weights: Array,
    adjacent_groups: Array,
) -> int:  # fmt: skip
    """Add ``node``'s edges to ``group_weights``, list ``adjacent_groups``, and count them."""
    adjacent_count = 0
    for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
        group = np.uint32(labels[np.uint32(indices[entry])])
        adjacent_groups[np.uint32(adjacent_count)] = group
        adjacent_count += group_weights[group] == 0
        group_weights[group] += data[entry] * (indices[entry] != node)
    return adjacent_count


@kernel
def _run_association_sweeps(
    indptr: Array, indices: Array, data: Array, degrees: Array, labels: Array, is_movable: Array,
    is_queued: Array, internal_weights: Array, volumes: Array, sizes: Array,
    has_negative_weights: bool, null_density: float,
) -> None:  # fmt: skip
    group_weights, adjacent_groups = np.zeros(len(volumes)), np.empty(len(labels) + 1, np.int32)
    for _ in range(_MAX_ASSOCIATION_SWEEPS):
        move_count = 0
        for node in range(len(labels)):
            current, degree = labels[node], degrees[node]
            if not (is_queued[node] and is_movable[node]):
                continue
            if sizes[current] == 1 or volumes[current] <= degree:
                continue
            is_queued[node] = False
            adjacent_count = _accumulate_group_weights(
                indptr, indices, data, labels, node, group_weights, adjacent_groups
            )
            remaining_volume = volumes[current] - degree
            remaining_weight = internal_weights[current] - 2 * group_weights[current]
            loss = (
                internal_weights[current] / volumes[current] - remaining_weight / remaining_volume
            )
            best, best_gain = current, loss + 1e-9 * abs(loss) + 1e-15
            current_excess = group_weights[current] - null_density * degree * remaining_volume
            # If all its edges are negative, a node's best group may not be adjacent to it.
            for index in range(len(volumes) if has_negative_weights else adjacent_count):
                group = index if has_negative_weights else adjacent_groups[index]
                new_weight = internal_weights[group] + 2 * group_weights[group]
                new_association = new_weight / (volumes[group] + degree)
                gain = new_association - internal_weights[group] / volumes[group]
                excess = group_weights[group] - null_density * degree * volumes[group]
                if group != current and gain > best_gain and excess > current_excess:
                    best, best_gain = group, gain
            if best != current:
                for group, sign in ((np.int64(current), -1), (np.int64(best), 1)):
                    internal_weights[group] += 2 * sign * group_weights[group]
                    volumes[group] += sign * degree
                    sizes[group] += sign
                labels[node], move_count = best, move_count + 1
                for entry in range(indptr[node], indptr[node + 1]):
                    is_queued[indices[entry]] = True
            for index in range(adjacent_count):
                group_weights[adjacent_groups[index]] = 0
        if not move_count:
            break


@kernel
def _run_modularity_sweeps(
    indptr: Array, indices: Array, data: Array, degrees: Array, labels: Array, volumes: Array,
    is_queued: Array, null_density: float, max_volume: float,
) -> None:  # fmt: skip
    group_weights, adjacent_groups = np.zeros(len(labels)), np.empty(len(labels) + 1, np.int32)
    for _ in range(_MAX_MODULARITY_SWEEPS):
        for node in range(len(labels)):
            if not is_queued[node]:
                continue
            is_queued[node] = False
            adjacent_count = _accumulate_group_weights(
                indptr, indices, data, labels, node, group_weights, adjacent_groups
            )
            current, degree = labels[node], degrees[node]
            volumes[current] -= degree
            best = current
            best_excess = group_weights[current] - null_density * degree * volumes[current]
            for index in range(adjacent_count):
                group = adjacent_groups[index]
                if group_weights[group] > best_excess and volumes[group] + degree <= max_volume:
                    excess = group_weights[group] - null_density * degree * volumes[group]
                    if excess > best_excess:
                        best, best_excess = group, excess
                group_weights[group] = 0
            volumes[best] += degree
            if best != current:
                labels[node] = best
                for entry in range(indptr[node], indptr[node + 1]):
                    is_queued[indices[entry]] = True
