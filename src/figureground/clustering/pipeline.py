"""From signed and directed weights to clusters, ordered from back to front."""

from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real

import numpy as np
from scipy.sparse import triu

from figureground.clustering.components import split_by_component
from figureground.clustering.constraints import Constraints
from figureground.clustering.directed import FlowReading
from figureground.clustering.local_search import maximise_association
from figureground.clustering.metrics import compute_degrees, is_signed
from figureground.clustering.network import Direction, Network, Parts
from figureground.clustering.ranking import compute_ranks
from figureground.clustering.selection import Candidate, select_partition
from figureground.clustering.spectrum import Spectrum
from figureground.clustering.symmetric import CommunityReading
from figureground.runtime.arrays import Array, renumber_by_first_occurrence
from figureground.runtime.blas import limit_blas_threads
from figureground.runtime.threads import run_parallel_pair
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.cycles import break_cycles
from figureground.spectral.locality import is_mesh
from figureground.spectral.matrices import Graph, Sparse, to_square_csr, with_data


@dataclass(frozen=True, eq=False)
class Clustering:
    labels: Array  #: from 0 at the back
    phase: Array
    cycles: tuple[tuple[int, ...], ...]  #: sequences of clusters, each in front of the next
    direction: Direction
    network: Network
    connected_nodes: Array  #: the nodes that have an edge, and so a row in each candidate
    best: Candidate | None  #: None if the graph has no edges
    candidates: list[Candidate]

    @property
    def cluster_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def spectrum(self) -> Spectrum | None:
        return self.best.spectrum if self.best else None

    @cached_property
    def scores(self) -> dict[int, float]:
        """The best score for each cluster count that was tried, by ascending count."""
        return dict(sorted((c.cluster_count, c.score) for c in self.candidates))

    @cached_property
    def confidence(self) -> Array:
        """The probability of each node's label. For an isolated node it is the cluster's share."""
        confidence: Array = (np.bincount(self.labels) / len(self.labels))[self.labels]
        if self.best:
            labels = np.unique(self.labels[self.connected_nodes], return_inverse=True)[1]
            model = self.best.mixture or self.best.model
            confidence[self.connected_nodes] = model.compute_confidence(labels)
        return confidence


def cluster_network(
    graph: Graph,
    n_clusters: int | None,
    constraints: Constraints | None = None,
    is_local: bool = False,
    resolution: float = 1.0,
) -> Clustering:
    """Cluster a (nodes, nodes) graph in which ``graph[j, k] > graph[k, j]`` puts j in front of k.

    An ``n_clusters`` of None is estimated, and multiplied by about ``resolution``. ``is_local``
    says that edges join only nearby samples.
    """
    if not isinstance(resolution, Real) or not 0 < resolution < np.inf:
        raise ValueError(f"resolution must be a positive finite number; got {resolution!r}")
    if n_clusters and resolution != 1:
        raise ValueError(
            f"resolution={resolution} scales the estimated number of clusters, so it cannot be "
            f"combined with n_clusters={n_clusters}"
        )
    network = Network.from_graph(graph)
    node_count, direction = len(network), network.direction
    if n_clusters and n_clusters > node_count:
        raise ValueError(  # scikit-learn's estimator checks require "n_samples" in the message
            f"n_clusters is {n_clusters}, but there are only {node_count} nodes "
            f"(n_samples={node_count})"
        )
    is_directed, original = direction == "ignored", network
    is_local = is_local or direction == "neighbours" or _has_mesh_edges(network.symmetric)
    network = network if is_local else network.compress_weights()
    weights, symmetric = network.weights, network.symmetric
    if constraints:
        constraint_weights = constraints.build_weights(compute_degrees(symmetric))
        symmetric = to_square_csr(symmetric + constraint_weights, "the graph")
    nodes = np.flatnonzero(np.diff(symmetric.indptr) + np.diff(weights.indptr))
    labels, best, candidates = np.empty(0, int), None, list[Candidate]()
    phase = np.zeros(node_count)
    with limit_blas_threads():
        if len(nodes):
            communities = CommunityReading(
                _extract_subgraph(symmetric, nodes), is_local, is_directed
            )
            count = n_clusters and min(n_clusters, len(nodes))
            if is_directed and network.parts and original.parts:
                parts = Parts(*(_extract_subgraph(part, nodes) for part in network.parts))
                (best, candidates), phase = run_parallel_pair(
                    partial(
                        _select_directed, communities, parts, is_signed(weights), count, resolution
                    ),
                    partial(compute_ranks, original.parts),
                )
            else:
                best, candidates = select_partition([communities], count, resolution)
            labels = best.labels if count else split_by_component(best.labels, communities.weights)
            direction = "used" if best.model.is_directed else direction
    labels = _label_isolated_nodes(labels, nodes, node_count, n_clusters or 1)
    if constraints:
        labels = constraints.correct_labels(labels, n_clusters)
        if direction != "used" and len(nodes):
            labels = maximise_association(symmetric, labels, constraints.is_unconstrained)
    labels = _renumber_by_phase(labels, phase)
    cycles = _find_cycles(weights, labels, direction == "used") if is_directed else ()
    return Clustering(labels, phase, cycles, direction, network, nodes, best, candidates)


def _select_directed(
    communities: CommunityReading, parts: Parts, has_negative_weights: bool,
    cluster_count: int | None, resolution: float,
) -> tuple[Candidate, list[Candidate]]:  # fmt: skip
    if communities.is_mesh:
        return select_partition([communities], cluster_count, resolution)
    flows = FlowReading(parts, has_negative_weights, communities, bool(cluster_count))
    if cluster_count and not communities.has_outliers():
        # Communities without a clear outlier save under a bit per node, and converge slowly.
        candidate = flows.propose_partition(cluster_count)
        if candidate.saving > len(candidate.labels) * np.log(2):
            return candidate, [candidate]
    return select_partition([communities, flows], cluster_count, resolution)


def _has_mesh_edges(weights: Sparse) -> bool:
    nodes = np.flatnonzero(np.diff(weights.indptr))
    return len(nodes) > 0 and is_mesh(_extract_subgraph(weights, nodes))


def _extract_subgraph(weights: Sparse, nodes: Array) -> Sparse:
    if len(nodes) == weights.shape[0]:
        return weights
    return to_square_csr(weights[nodes][:, nodes], "the graph")


def _label_isolated_nodes(
    connected_labels: Array, connected_nodes: Array, node_count: int, cluster_count: int
) -> Array:
    """Return all labels. Isolated nodes fill any empty clusters, then join the largest."""
    sizes = np.bincount(connected_labels, minlength=1)
    labels, is_isolated = np.full(node_count, sizes.argmax()), np.ones(node_count, bool)
    labels[connected_nodes], is_isolated[connected_nodes] = connected_labels, False
    empty_clusters = np.arange(np.count_nonzero(sizes), cluster_count)
    labels[np.flatnonzero(is_isolated)[: len(empty_clusters)]] = empty_clusters
    return labels


def _renumber_by_phase(labels: Array, phase: Array) -> Array:
    """Number the clusters by ascending mean phase, and break ties by their first members."""
    labels = renumber_by_first_occurrence(labels)
    mean_phase = np.bincount(labels, phase) / np.bincount(labels)
    return np.argsort(np.argsort(mean_phase.round(9), kind="stable")).take(labels)


def _find_cycles(
    weights: Sparse, labels: Array, is_direction_used: bool
) -> tuple[tuple[int, ...], ...]:
    """Return the cycles in the net flows between clusters.

    A net flow counts if it exceeds a fifth of the weight between its two clusters and, unless
    ``is_direction_used``, 3 standard deviations of the flow under random directions.
    """
    cluster_weights = contract_matrix(weights, labels)
    net_flows = triu(cluster_weights - cluster_weights.T, 1).tocoo()
    if not net_flows.nnz:
        return ()
    thresholds = 0.2 * abs(cluster_weights + cluster_weights.T)[net_flows.coords]
    if not is_direction_used and labels.max() + 1 < len(labels):
        squares = contract_matrix(with_data(weights, weights.data**2), labels)
        thresholds = np.maximum(thresholds, 3 * np.sqrt((squares + squares.T)[net_flows.coords]))
    flows = np.where(abs(net_flows.data) > thresholds, net_flows.data, 0)
    return tuple(map(tuple, break_cycles(np.column_stack(net_flows.coords), flows)[1]))
