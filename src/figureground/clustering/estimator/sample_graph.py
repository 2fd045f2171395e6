"""The graph that the estimator's ``affinity`` builds from its input."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_distances

from figureground.clustering.constraints import Constraints
from figureground.clustering.estimator.affinities import (
    LocalScaling,
    MatrixFunction,
    PairwiseKernel,
    hash_rows,
    is_matrix_function,
)
from figureground.clustering.estimator.data_frames import is_data_frame
from figureground.runtime.arrays import Array, require_choice, require_positive_integer

type Affinity = str | Callable[..., float]

_GRAPH_AFFINITIES = ("auto", "precomputed", "nearest_neighbors", "precomputed_nearest_neighbors")


@dataclass(frozen=True, eq=False)
class SampleGraph:
    weights: Any  #: (nodes, nodes)
    rows: Any  #: each node's row of the input
    node_indices: Array  #: each sample's node; duplicate samples may share one
    affinity: PairwiseKernel | MatrixFunction | LocalScaling | None  #: None if rows are weights
    is_local: bool  #: whether edges join only nearby samples
    #: The node of each of ``affinity``'s samples, if duplicates are separate nodes.
    unique_nodes: Array | None = None

    def compute_weights(self, new_samples: Any) -> Any:
        """Return the (new samples, nodes) weights."""
        weights: Any = self.affinity.compute_weights(new_samples) if self.affinity else new_samples
        if self.unique_nodes is None:
            return weights
        shape = (new_samples.shape[0], len(self.node_indices))
        return csr_array((weights.data, self.unique_nodes[weights.indices], weights.indptr), shape)

    def expand_weights(self) -> Any:
        """Return the (samples, samples) weights. If sparse, a duplicate has only one edge."""
        if len(self.node_indices) == self.weights.shape[0]:
            return self.weights
        if not issparse(self.weights):
            return self.weights[np.ix_(self.node_indices, self.node_indices)]
        return _attach_duplicates(self.weights, self.node_indices)


def resolve_affinity(affinity: Affinity, data: Any, X: Any, gamma: float | None) -> Affinity:
    """Validate ``affinity`` against ``data``, which is ``X`` as a matrix, and resolve "auto"."""
    if callable(affinity):
        return affinity
    require_choice(affinity, "affinity", (*_GRAPH_AFFINITIES, *kernel_metrics()))
    is_square = data.shape[0] == data.shape[1]
    if affinity.startswith("precomputed") and not is_square:
        raise ValueError(
            f"affinity={affinity!r} requires a square matrix, but X.shape is {data.shape}; "
            "for samples, pass affinity='nearest_neighbors'"
        )
    if affinity != "auto":
        return affinity
    is_graph = is_square and _is_adjacency_matrix(data, X)
    if gamma is None:
        return "precomputed" if is_graph else "nearest_neighbors"
    if is_graph:
        raise ValueError(
            f"gamma={gamma} applies to samples, but X is a graph or a square matrix of weights; "
            "omit gamma, or pass affinity='rbf' if the rows of X are samples"
        )
    return "rbf"


def _is_adjacency_matrix(data: Any, X: Any) -> bool:
    """Return whether square ``data`` has a column for each of its rows, and not for a feature.

    Only then are its row and column labels equal, or its diagonal unlike its other entries.
    """
    if issparse(data) or len(data) < 3:
        return True
    if is_data_frame(X) and any(isinstance(name, str) for name in X.columns):
        columns, index = ([str(name) for name in axis] for axis in (X.columns, X.index))
        if set(columns) == set(index) and columns != index:
            raise ValueError(
                "X has the same labels on its rows and columns, in a different order; "
                "pass X.loc[X.columns]"
            )
        if columns == index:
            return True
    diagonal = data.diagonal()
    if np.ptp(diagonal) <= 1e-6 * abs(diagonal).max() or np.allclose(data, data.T):
        return True
    # A matrix of flows, such as migration, has zeros or a dominant diagonal.
    is_dominant = np.mean(diagonal >= data.max(axis=1)) > 0.5
    is_graph = bool(is_dominant or np.mean(data == 0) > 0.5)
    warnings.warn(
        f"X is square and not symmetric, and is read as {'a graph' if is_graph else 'samples'}; "
        "pass affinity='precomputed' for a graph, or affinity='nearest_neighbors' for samples",
        stacklevel=4,
    )
    return is_graph


def build_sample_graph(
    data: Any,
    affinity: Affinity,
    parameters: dict[str, Any],
    cluster_count: int | None,
    constraints: Constraints,
) -> SampleGraph:
    """``affinity`` is from ``resolve_affinity``, and ``parameters`` is from ``get_params``."""
    identity, gamma = np.arange(data.shape[0]), parameters["gamma"]
    if affinity == "precomputed":
        return SampleGraph(data, data, identity, None, is_local=False)
    n_neighbors = parameters["n_neighbors"]
    n_neighbors = (
        10 if n_neighbors is None else require_positive_integer(n_neighbors, "n_neighbors")
    )
    neighbour_count = max(n_neighbors - 1, 1)  # scikit-learn's n_neighbors includes the sample
    if affinity == "precomputed_nearest_neighbors":
        if issparse(data):  # scikit-learn's search needs one more stored distance than it returns
            neighbour_count = max(1, min(neighbour_count, int(np.diff(data.indptr).min()) - 1))
        scaling = LocalScaling(data, neighbour_count, "precomputed")
        return SampleGraph(scaling.weights, data, identity, scaling, is_local=True)
    if affinity == "nearest_neighbors":
        return _build_locally_scaled_graph(data, neighbour_count, cluster_count, constraints)
    if affinity == "rbf" and gamma is None:
        return _build_locally_scaled_graph(data, None, cluster_count, constraints)
    kernel_params = dict(parameters["kernel_params"] or {})
    if callable(affinity) and is_matrix_function(affinity, kernel_params):
        weights: Any = affinity(data)
        if np.shape(weights) != (len(identity),) * 2:
            raise ValueError(
                f"affinity(X) must return a matrix of shape {(len(identity),) * 2}; "
                f"got shape {np.shape(weights)}"
            )
        return SampleGraph(weights, data, identity, MatrixFunction(data, affinity), False)
    if not callable(affinity):
        kernel_params |= {"degree": parameters["degree"], "coef0": parameters["coef0"]}
        kernel_params["gamma"] = _estimate_gamma(data, affinity) if gamma is None else gamma
    kernel = PairwiseKernel(data, affinity, kernel_params)
    is_local = affinity in ("rbf", "laplacian")
    return SampleGraph(kernel.compute_weights(data), data, identity, kernel, is_local)


def _build_locally_scaled_graph(
    data: Any, neighbour_count: int | None, cluster_count: int | None, constraints: Constraints
) -> SampleGraph:
    """Duplicate samples share a node, since they would be each other's only neighbours."""
    _, unique_rows, inverse = np.unique(hash_rows(data), return_index=True, return_inverse=True)
    unique_rows, node_indices = np.sort(unique_rows), np.argsort(np.argsort(unique_rows))[inverse]
    scaling = LocalScaling(data[unique_rows], neighbour_count)
    needs_separate_nodes = (
        constraints.merge_nodes(node_indices).is_contradictory
        or len(unique_rows) < (cluster_count or 0)
        # A few distinct values, each repeated many times, are clusters themselves.
        or len(unique_rows) <= min(10, len(node_indices) / 5)
    )
    if needs_separate_nodes:
        weights = _attach_duplicates(csr_array(scaling.weights), node_indices)
        return SampleGraph(weights, data, np.arange(len(node_indices)), scaling, True, unique_rows)
    return SampleGraph(scaling.weights, data[unique_rows], node_indices, scaling, True)


def _attach_duplicates(weights: Any, node_indices: Array) -> Any:
    """Return (samples, samples) weights. A node's first sample takes its edges, and each duplicate
    has one edge, of weight 1, to that sample."""
    first_samples, edges = np.unique(node_indices, return_index=True)[1], weights.tocoo()
    duplicates = np.setdiff1d(np.arange(len(node_indices)), first_samples)
    originals = first_samples[node_indices[duplicates]]
    rows = np.concatenate([first_samples[edges.row], duplicates, originals])
    columns = np.concatenate([first_samples[edges.col], originals, duplicates])
    values = np.append(edges.data, np.ones(2 * len(duplicates)))
    return coo_array((values, (rows, columns)), shape=(len(node_indices),) * 2).tocsr()


def _estimate_gamma(data: Any, affinity: str) -> float:
    """Return 3 / (5th percentile of the L1 distances) for "laplacian", 1 / mean |x|_1 for "chi2",
    and otherwise 1 / mean |x|^2."""
    sample = data[:: 1 + data.shape[0] // 500]
    if affinity == "laplacian":
        distances = pairwise_distances(sample, metric="manhattan")
        return 3 / float(np.quantile(distances[distances > 0], 0.05)) if distances.any() else 1.0
    total = abs(sample).sum() if affinity == "chi2" else (csr_array(sample) ** 2).sum()
    return float(sample.shape[0] / total) if total else 1.0
