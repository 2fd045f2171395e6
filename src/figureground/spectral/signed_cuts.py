"""Signed cuts, as in Yu and Shi's "Perceiving Shapes through Region and Boundary Interaction"."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.connectivity import label_components


def partition_signed_graph(pairs: Array, mass: Array, sign: Array, node_count: int) -> Array:
    """Return group labels 0..n-1, by recursive bisection while the cut's weight is negative.

    A pair's weight is ``mass * sign``, where ``sign`` is from -1 (repulsion) to 1 (attraction).
    """
    # Only a component of the positive edges that contains a negative edge needs an eigenproblem.
    groups = label_components(pairs[sign > 0], node_count)
    source_groups, target_groups = groups.take(pairs.T)
    internal_edges = np.flatnonzero(source_groups == target_groups)
    conflicted_groups = np.unique(source_groups[internal_edges[sign[internal_edges] < 0]])
    node_lists = _list_members(groups, conflicted_groups)
    edge_lists = _list_members(source_groups[internal_edges], conflicted_groups)
    next_label = groups.max() + 1
    for nodes, edge_indices in zip(node_lists, edge_lists, strict=True):
        edges = internal_edges[edge_indices]
        weights, masses = np.zeros((2, len(nodes), len(nodes)))
        rows, columns = np.searchsorted(nodes, pairs[edges]).T
        weights[rows, columns], masses[rows, columns] = (mass * sign)[edges], mass[edges]
        parts = _split_recursively(weights + weights.T, masses + masses.T, np.arange(len(nodes)))
        for part in parts[1:]:
            groups[nodes[part]], next_label = next_label, next_label + 1
    return groups


def _list_members(groups: Array, selected_groups: Array) -> list[Array]:
    """Return the ascending indices of the members of each of ``selected_groups``."""
    order = np.argsort(groups, kind="stable")
    starts, stops = np.searchsorted(groups[order], [selected_groups, selected_groups + 1])
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _split_recursively(all_weights: Array, all_masses: Array, nodes: Array) -> list[Array]:
    """Partition ``nodes``, which index the dense symmetric ``all_weights`` and ``all_masses``."""
    weights, masses = all_weights[np.ix_(nodes, nodes)], all_masses[np.ix_(nodes, nodes)]
    if weights.min() >= 0:
        return [nodes]
    # Solve the pencil (N + W, D) as D^(-1/2) (N + W) D^(-1/2). One of its two leading eigenvectors
    # may be constant, so sweep both, and take the cut with the lowest mean sign.
    sqrt_degree = np.sqrt(abs(weights).sum(axis=1)) + 1e-12
    numerator = weights - np.diag(np.minimum(weights, 0).sum(axis=1))
    normalized = numerator / sqrt_degree / sqrt_degree[:, None]
    orders = np.argsort(np.linalg.eigh(normalized)[1][:, -2:].T / sqrt_degree, kind="stable")
    mean_signs = np.array(
        [
            _compute_sweep_cuts(weights, order) / (_compute_sweep_cuts(masses, order) + 1e-12)
            for order in orders
        ]
    )
    vector_index, cut_index = np.unravel_index(mean_signs.argmin(), mean_signs.shape)
    if mean_signs[vector_index, cut_index] >= 0:
        return [nodes]
    halves = np.split(nodes[orders[vector_index]], [cut_index + 1])
    return [part for half in halves for part in _split_recursively(all_weights, all_masses, half)]


def _compute_sweep_cuts(weights: Array, order: Array) -> Array:
    """Return the weight between ``order[:k]`` and ``order[k:]``, for k from 1 to n - 1."""
    ordered = weights[np.ix_(order, order)]
    cuts: Array = (ordered.sum(axis=1) - 2 * np.tril(ordered).sum(axis=1)).cumsum()[:-1]
    return cuts
