"""The papers' criteria, for scoring a given partition.

Graphs are (nodes, nodes), in any form that ``embed`` accepts. A node set is a boolean mask or a
list of indices, and ``labels`` gives each node's group. Every criterion returns a float.

The two-way criteria are from Yu and Shi, "Segmentation with Pairwise Attraction and Repulsion";
the k-way criteria are from their "Perceiving Shapes through Region and Boundary Interaction".
"""

import numpy as np
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array, validate_numeric_array
from figureground.spectral.matrices import Graph, Sparse
from figureground.spectral.pencil import Pencil, build_pencil
from figureground.spectral.validation import validate_matrix

__all__ = ["assoc", "cut", "difflow", "kway_assoc", "kway_cut", "nassoc", "ncut"]


def assoc(attraction: Graph, nodes: ArrayLike) -> float:
    """Return the association of a node set: the sum of A[j, k] over j and k in ``nodes``."""
    return cut(attraction, nodes, nodes)


def cut(attraction: Graph, sources: ArrayLike, targets: ArrayLike | None = None) -> float:
    """Return the sum of A[j, k] over j in ``sources`` and k in ``targets``.

    ``targets`` defaults to the complement of ``sources``.
    """
    return _sum_between_sets(build_pencil(attraction).weights, sources, targets)


def difflow(order: Graph, sources: ArrayLike, targets: ArrayLike | None = None) -> float:
    """Return the sum of R[j, k] over j in ``sources`` and k in ``targets``.

    It is positive if ``sources`` is in front. ``targets`` defaults to the complement.
    """
    return _sum_between_sets(validate_matrix(order, "order", skew=True), sources, targets)


def nassoc(attraction: Graph, figure: ArrayLike, order: Graph | None = None) -> float:
    """Return the normalized association of a figure F and its complement G, the ground.

    With d for the sum of a set's degrees, it is
    assoc(F) / d(F) + assoc(G) / d(G) + 2 difflow(F, G) / sqrt(d(F) d(G)).
    """
    pencil = build_pencil(attraction, order)
    contracted = pencil.contract(_to_node_mask(figure, len(pencil)).astype(int))
    if len(contracted) < 2 or not contracted.degree.all():
        raise ValueError("figure and its complement must each contain a node of non-zero degree")
    normalized_flow = contracted.weights[1, 0].imag / np.sqrt(contracted.degree).prod()
    return float(_compute_association_ratios(contracted).sum() + 2 * normalized_flow)


def ncut(attraction: Graph, figure: ArrayLike, order: Graph | None = None) -> float:
    """Return the normalized cut between ``figure`` and its complement: 2 - ``nassoc``."""
    return 2 - nassoc(attraction, figure, order)


def kway_assoc(weights: Graph, labels: ArrayLike) -> float:
    """Return the normalized association of k groups, on one or several signed graphs.

    It is the sum of x' (N + W) x / x' D x over the groups' indicator vectors x.
    """
    return float(_compute_group_ratios(weights, labels).sum())


def kway_cut(weights: Graph, labels: ArrayLike) -> float:
    """Return the normalized cut of k groups: k - ``kway_assoc``."""
    return float((1 - _compute_group_ratios(weights, labels)).sum())


def _compute_association_ratios(contracted: Pencil) -> Array:
    """Return x' (N + W) x / x' D x for each node of a contracted pencil."""
    ratios: Array = (contracted.weights.diagonal().real + contracted.repulsion) / contracted.degree
    return ratios


def _compute_group_ratios(weights: Graph, labels: ArrayLike) -> Array:
    pencil, flat_labels = build_pencil(weights), np.ravel(labels)
    if len(flat_labels) != len(pencil):
        raise ValueError(
            f"labels has {len(flat_labels)} entries; expected {len(pencil)}, one for each node"
        )
    # Label images have long runs, so sorting one label per run is much faster.
    run_starts = np.flatnonzero(np.append(True, flat_labels[1:] != flat_labels[:-1]))
    unique_labels, run_groups = np.unique(flat_labels[run_starts], return_inverse=True)
    contracted = pencil.contract(run_groups.repeat(np.diff(run_starts, append=len(flat_labels))))
    if not contracted.degree.all():
        label = unique_labels[contracted.degree.argmin()]
        raise ValueError(f"label {label} has a total degree of zero, so its ratio is undefined")
    return _compute_association_ratios(contracted)


def _sum_between_sets(matrix: Sparse, sources: ArrayLike, targets: ArrayLike | None) -> float:
    source_mask = _to_node_mask(sources, matrix.shape[0])
    target_mask = ~source_mask if targets is None else _to_node_mask(targets, matrix.shape[0])
    return float((source_mask @ (matrix @ target_mask)).real)


def _to_node_mask(nodes: ArrayLike, node_count: int) -> Array:
    """Convert a boolean mask or a list of indices to a flat boolean mask."""
    array = validate_numeric_array(nodes, "the node set", "biu").ravel()
    if array.dtype == bool:
        if len(array) != node_count:
            raise ValueError(
                f"the node mask has {len(array)} entries; expected {node_count}, one for each node"
            )
        return array
    if array.min() < 0 or array.max() >= node_count:
        raise ValueError(
            f"node indices must be from 0 to {node_count - 1}; got {array.min()} to {array.max()}"
        )
    return np.bincount(array, minlength=node_count) > 0
