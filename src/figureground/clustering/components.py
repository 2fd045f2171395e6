"""Rules for graphs with several connected components."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln

from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Sparse

#: A tree is no cluster if a random graph is expected to have this many components of its size.
_MIN_EXPECTED_TREES = 0.01


def split_by_component(labels: Array, weights: Sparse) -> Array:
    """Split clusters that span several components.

    Small trees that a random graph of this mean degree would also have join the largest cluster,
    as isolated nodes do.
    """
    if not (components := _label_components(weights)).any():
        return labels
    sizes, mean_degree = np.bincount(components), weights.nnz / len(labels)
    is_tree = np.bincount(components, np.diff(weights.indptr)) < 2 * sizes
    # Erdos and Renyi: n s^(s - 2) c^(s - 1) exp(-c s) / s! trees of s nodes, at mean degree c.
    log_expected = np.log(len(labels)) + (sizes - 2) * np.log(sizes) - gammaln(sizes + 1)
    log_expected += (sizes - 1) * np.log(mean_degree or 1) - mean_degree * sizes
    is_random = is_tree & (log_expected > np.log(_MIN_EXPECTED_TREES)) & (sizes < sizes.max() / 10)
    labels = np.unique(components.astype(np.int64) << 32 | labels, return_inverse=True)[1]
    labels[is_random[components]] = np.bincount(labels[~is_random[components]]).argmax()
    return np.unique(labels, return_inverse=True)[1]


def pack_components(weights: Sparse, cluster_count: int) -> Array | None:
    """Assign whole components, largest first, each to the currently smallest cluster.

    Return None if fewer than ``cluster_count`` components have a twentieth of a cluster's size.
    """
    components = _label_components(weights)
    sizes = np.bincount(components)
    if np.count_nonzero(sizes >= len(components) / (20 * cluster_count)) < cluster_count:
        return None
    labels, cluster_sizes = np.empty(len(sizes), int), np.zeros(cluster_count)
    for component in np.argsort(-sizes, kind="stable"):
        labels[component] = cluster_sizes.argmin()
        cluster_sizes[labels[component]] += sizes[component]
    return labels.take(components)


def _label_components(weights: Sparse) -> Array:
    """In a symmetric graph these are the strong components, which need no transpose."""
    components: Array = connected_components(weights, connection="strong")[1]
    return components
