"""The description length of a graph under a degree-corrected block model.

Weights are Poisson counts with one rate for each pair of clusters, as in "Stochastic blockmodels
and community structure in networks". A graph has two *channels*: its positive and negative edges,
or its outgoing and incoming edges. Lengths are in nats.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import betaln, gammaln, softmax, xlogy

from figureground.clustering.metrics import is_signed
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.locality import locate_entries, sample_indices
from figureground.spectral.matrices import Sparse, with_data

#: The number of nodes from which the uncertainty of the labels is estimated.
_SAMPLE_SIZE = 1000
#: The maximum number of node-cluster pairs in one array.
_BATCH_SIZE = 1 << 22
_REFINEMENT_ROUNDS = 20


class _Fit(NamedTuple):
    gain: float  #: the log-likelihood ratio to one cluster, minus the cost of the rates
    log_rates: Array  #: (channels, clusters, clusters)
    densities: Array  #: the same shape: the expected count of two nodes, over their degrees
    volumes: Array  #: (channels, clusters)
    sizes: Array


@dataclass(frozen=True, eq=False)
class BlockModel:
    rows: Sparse  #: (nodes, nodes); the negative entries are the second channel
    degrees: Array  #: (channels, nodes), in counts
    scales: Array  #: (channels,) counts per unit of weight
    is_directed: bool = False
    #: The nats that can be saved on the edges' directions without any partition.
    direction_gain: float = 0.0

    @classmethod
    def from_symmetric(cls, weights: Sparse) -> Self:
        """Model symmetric signed ``weights``, with separate degrees for each sign."""
        moments = np.empty((4, weights.shape[0]))
        map_row_ranges(
            _sum_row_moments, weights.shape[0], weights.nnz, weights.indptr, weights.data, moments
        )
        degrees = moments[: 1 + is_signed(weights)]
        scales = np.array([_estimate_scale(*moments[c::2]) for c in range(len(degrees))])
        return cls(weights, degrees * scales[:, None], scales)

    @classmethod
    def from_directed(cls, means: Sparse, differences: Array, discount_hubs: bool) -> Self:
        """Model the non-negative weights ``means + differences``, with one degree for each node.

        ``means`` is symmetric, and ``differences`` has a skew-symmetric value for each entry.
        Clusters save nothing by explaining the order of an undirected graph that lists each edge
        once or, if ``discount_hubs``, each node's own ratio of outgoing to incoming edges.
        """
        rows, symmetric = _split_directions(means, differences), cls.from_symmetric(means)
        # The scale of the symmetric model, so that a reciprocated edge is not evidence twice. In a
        # round robin that model has no variance, but the directions do.
        scale = min(symmetric.scales[0], means.data.sum() / max(differences @ differences, 1e-300))
        scales = np.full(2, scale / 2)
        degrees = np.outer(scales, symmetric.degrees[0] / symmetric.scales[0])
        net_flows = with_data(means, differences) @ np.full(len(symmetric), scales[0])
        outgoing, incoming = (np.maximum(degrees[0] + sign * net_flows, 0) for sign in (1, -1))
        hub_gain = betaln(outgoing + 1, incoming + 1).sum() + 2 * outgoing.sum() * np.log(2)
        order_gain = outgoing.sum() * np.log(2) if _is_triangular_or_acyclic(rows) else 0
        return cls(rows, degrees, scales, True, max(hub_gain * discount_hubs, order_gain))

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    @property
    def density(self) -> float:
        """The fraction of the node pairs that have an edge."""
        return min(float(self.rows.nnz) / len(self) ** 2, 1)

    def compute_saving(self, labels: Array) -> float:
        """Return how much shorter the description is with ``labels``, which are consecutive from
        0, than with one cluster. Negative means longer."""
        node_count, fit = len(self), self._fit(labels)
        cluster_count, gain = len(fit.sizes), fit.gain - self.direction_gain
        label_cost = (
            gammaln(node_count + 1) - gammaln(fit.sizes + 1).sum() - gammaln(cluster_count + 1)
        ) - (np.log(node_count) + betaln(cluster_count, node_count - cluster_count + 1))
        # An uncertain label need not be specified exactly ("bits back"). This approximates the
        # marginal likelihood, without which clusters near the detection limit would be rejected.
        sample = np.arange(0, node_count, 1 + node_count // _SAMPLE_SIZE)
        posteriors = self._compute_posteriors(fit, labels, sample)
        label_cost += node_count * np.log(posteriors.max(axis=1)).mean()
        return float(gain - label_cost)

    def compute_confidence(self, labels: Array) -> Array:
        """Return the probability of each node's label, given the labels of all other nodes."""
        fit, nodes = self._fit(labels), np.arange(len(self))
        batches = np.array_split(nodes, 1 + len(self) * len(fit.sizes) // _BATCH_SIZE)
        return np.concatenate([
            self._compute_posteriors(fit, labels, batch)[np.arange(len(batch)), labels[batch]]
            for batch in batches
        ])  # fmt: skip

    def refine_labels(self, labels: Array) -> Array:
        """Reassign the nodes by mean-field expectation-maximisation. No cluster becomes empty."""
        cluster_count = labels.max() + 1
        if len(self) * cluster_count > 4 * _BATCH_SIZE:
            return labels
        memberships = np.eye(cluster_count).take(labels, axis=0)
        for _ in range(_REFINEMENT_ROUNDS):
            fit = self._fit(labels, is_pooled=not self.is_directed)
            _update_memberships(
                self.rows.indptr, self.rows.indices, self.rows.data,
                self.degrees, fit.log_rates * self.scales[:, None, None], fit.densities,
                np.log(fit.sizes), self.degrees @ memberships, memberships,
            )  # fmt: skip
            new_labels = memberships.argmax(axis=1)
            is_empty = np.bincount(new_labels, minlength=cluster_count) == 0
            new_labels[memberships[:, is_empty].argmax(axis=0)] = np.flatnonzero(is_empty)
            if not np.bincount(new_labels, minlength=cluster_count).all():
                break
            change_count, labels = np.count_nonzero(new_labels != labels), new_labels
            if change_count <= len(self) / 1000:
                break
        return labels

    def _fit(self, labels: Array, is_pooled: bool = False) -> _Fit:
        """Return the shorter of two codes: one rate inside clusters and one between them; or a
        rate for each pair of clusters, with an exponential prior whose mean is that shared rate."""
        labels, sizes = labels.astype(np.int32, copy=False), np.bincount(labels)
        is_internal, rows = np.eye(len(sizes), dtype=bool), self.rows
        counts = sum(map_row_ranges(
            _sum_blocks, len(self), rows.nnz, rows.indptr, rows.indices, rows.data, labels,
            len(sizes), row_offsets=rows.indptr,
        ))[: len(self.scales)] * self.scales[:, None, None]  # type: ignore[index]  # fmt: skip
        volumes = np.array([np.bincount(labels, degrees) for degrees in self.degrees])
        expected = volumes[:, :, None] * volumes[:, None]
        expected[:, is_internal] -= [np.bincount(labels, row) for row in self._squared_degrees]
        expected = np.maximum(expected, 1e-100)  # the subtraction excludes self-loops
        normalisers = volumes.sum(axis=1) / expected.sum(axis=(1, 2))
        expected = np.maximum(expected * normalisers[:, None, None], 1e-100)
        masks = np.array([~is_internal, is_internal], float)
        pooled_counts, pooled_expected = np.einsum("xcrs,mrs->xcm", [counts, expected], masks)
        pooled_rates = (pooled_counts + 0.5) / (pooled_expected + 0.5)
        rates = pooled_rates[:, is_internal.astype(int)]
        gain = (xlogy(pooled_counts, pooled_rates) - (pooled_rates - 1) * pooled_expected).sum() / 2
        # Every edge is in two entries: of different blocks, or of one if that is symmetric.
        repeats = 1 + is_internal * (not self.is_directed)
        block_counts, block_means = counts / repeats, expected * rates / repeats
        evidence = gammaln(block_counts + 1) - (block_counts + 1) * np.log1p(block_means)
        block_gain = ((evidence + block_means) * repeats).sum() / 2
        if self.is_directed or (block_gain > 0 and not is_pooled):
            gain, rates = gain + block_gain, rates * (block_counts + 1) / (block_means + 1)
        densities = rates * normalisers[:, None, None]
        return _Fit(float(gain), np.log(rates), densities, volumes, sizes)

    @cached_property
    def _squared_degrees(self) -> Array:
        return self.degrees**2

    def _compute_posteriors(self, fit: _Fit, labels: Array, nodes: Array) -> Array:
        degrees = self.degrees[:, nodes]
        scores = np.log(fit.sizes) - degrees.T @ np.matvec(fit.densities, fit.volumes)
        scores += np.einsum(
            "cn,crn->nr", degrees**2, fit.densities[:, :, labels[nodes]]
        )  # no loops
        _add_edge_scores(
            self.rows.indptr, self.rows.indices, self.rows.data, nodes,
            np.ascontiguousarray(fit.log_rates.mT * self.scales[:, None, None]),
            labels.astype(np.int32, copy=False), scores,
        )  # fmt: skip
        posteriors: Array = softmax(scores, axis=1)
        return posteriors


def _estimate_scale(degrees: Array, squares: Array) -> float:
    """Return the factor that makes the weights' variance equal their mean, as for Poisson counts.

    ``degrees`` and ``squares`` are the row sums of the weights and of their squares.
    """
    if not (total := degrees.sum()):
        return 1.0
    explained = (degrees @ degrees / total) ** 2
    return float(total / max(squares.sum() - explained, squares.sum() / 100, 1e-300))


def _is_triangular_or_acyclic(rows: Sparse) -> bool:
    """Return whether over 95% of the edges are in one triangle, or none is in a cycle."""
    sources, targets = locate_entries(rows, entries := sample_indices(rows.nnz, 10 * _SAMPLE_SIZE))
    if abs(np.mean((sources < targets) == (rows.data[entries] > 0)) - 0.5) > 0.45:
        return True
    starts = rows.indptr[np.flatnonzero(np.diff(rows.indptr))]
    if (np.maximum.reduceat(rows.data, starts) > 0).all():
        return False  # an acyclic graph has a node with only incoming edges
    edges = with_data(rows, np.maximum(rows.data, 0)).copy()
    edges.eliminate_zeros()
    return bool(connected_components(edges, connection="strong")[0] == rows.shape[0])


def _split_directions(means: Sparse, differences: Array) -> Sparse:
    """Return rows with a positive entry for each outgoing edge, and a negative one for each
    incoming edge."""
    max_count = means.nnz + np.count_nonzero(means.data != abs(differences)) + 1
    data, indices = np.empty(max_count), np.empty(max_count, np.int32)
    indptr = _write_directions(means.indptr, means.indices, means.data, differences, indices, data)
    return csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), means.shape)


@kernel
def _write_directions(
    indptr: Array, indices: Array, means: Array, differences: Array, new_indices: Array, data: Array
) -> Array:
    new_indptr, count = np.zeros(len(indptr), np.int32), np.uint32(0)
    for node in range(len(indptr) - 1):
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            for sign in (1, -1):
                data[count] = differences[entry] + sign * means[entry]
                new_indices[count] = indices[entry]
                count += np.uint32(sign * data[count] > 0)
        new_indptr[node + 1] = count
    return new_indptr


@kernel
def _sum_row_moments(start: int, stop: int, indptr: Array, data: Array, moments: Array) -> None:
    """Write each row's positive and negative totals, and then their totals of squares."""
    for node in range(start, stop):
        positive_sum, negative_sum, positive_squares, negative_squares = 0.0, 0.0, 0.0, 0.0
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            positive, negative = max(data[entry], 0.0), max(-data[entry], 0.0)
            positive_sum, negative_sum = positive_sum + positive, negative_sum + negative
            positive_squares += positive * positive
            negative_squares += negative * negative
        moments[0, node], moments[1, node] = positive_sum, negative_sum
        moments[2, node], moments[3, node] = positive_squares, negative_squares


@kernel
def _sum_blocks(
    start: int, stop: int, indptr: Array, indices: Array, data: Array, labels: Array,
    cluster_count: int,
) -> Array:  # fmt: skip
    """Return the (2, clusters, clusters) total weights of a range of rows."""
    sums = np.zeros((2, cluster_count, cluster_count))
    for node in range(start, stop):
        source = np.uint32(labels[node])
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            target = np.uint32(labels[np.uint32(indices[entry])])
            sums[np.uint32(data[entry] < 0), source, target] += abs(data[entry])
    return sums


@kernel
def _add_edge_scores(
    indptr: Array, indices: Array, data: Array, nodes: Array, log_rates: Array, labels: Array,
    scores: Array,
) -> None:  # fmt: skip
    """``log_rates`` is indexed by the channel, the neighbour's cluster and the node's cluster."""
    for row, node in enumerate(nodes):
        for entry in range(indptr[node], indptr[node + 1]):
            channel, target, weight = int(data[entry] < 0), labels[indices[entry]], abs(data[entry])
            for cluster in range(scores.shape[1]):
                scores[row, cluster] += weight * log_rates[channel, target, cluster]


@kernel
def _update_memberships(
    indptr: Array, indices: Array, data: Array, degrees: Array, log_rates: Array,
    densities: Array, log_priors: Array, volumes: Array, memberships: Array,
) -> None:  # fmt: skip
    """Set each node in turn to its posterior, given its neighbours' ``memberships``."""
    cluster_count = memberships.shape[1]
    sums, scores = np.zeros((2, cluster_count)), np.empty(cluster_count)
    for node in range(len(memberships)):
        for index in range(len(degrees)):
            for cluster in range(cluster_count):
                volumes[index, cluster] -= degrees[index, node] * memberships[node, cluster]
        for entry in range(indptr[node], indptr[node + 1]):
            channel, neighbour = np.uint32(data[entry] < 0), np.uint32(indices[entry])
            for cluster in range(cluster_count):
                sums[channel, cluster] += abs(data[entry]) * memberships[neighbour, cluster]
        max_score, total = -np.inf, 0.0
        for cluster in range(cluster_count):
            score = log_priors[cluster]
            for index in range(len(log_rates)):
                for target in range(cluster_count):
                    expected = densities[index, cluster, target] * volumes[index, target]
                    score += log_rates[index, cluster, target] * sums[index, target]
                    score -= degrees[index, node] * expected
            scores[cluster], max_score = score, max(max_score, score)
        for cluster in range(cluster_count):
            scores[cluster] = np.exp(max(scores[cluster] - max_score, -50.0))
            total += scores[cluster]
        for cluster in range(cluster_count):
            memberships[node, cluster] = scores[cluster] / total
            for index in range(len(degrees)):
                volumes[index, cluster] += degrees[index, node] * memberships[node, cluster]
                sums[index, cluster] = 0
