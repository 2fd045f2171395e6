"""The state of a fitted estimator, and its extension to new samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from figureground.clustering.estimator.affinities import hash_rows
from figureground.clustering.estimator.sample_graph import SampleGraph
from figureground.clustering.metrics import compute_degrees, is_signed, sum_internal_weights
from figureground.clustering.pipeline import Clustering
from figureground.clustering.spectrum import Spectrum
from figureground.runtime.arrays import Array
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.matrices import Sparse


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Arrays have a row for each node of the graph. Duplicate samples may share a node."""

    clustering: Clustering
    graph: SampleGraph
    component_count: int

    @cached_property
    def eigenvalues(self) -> Array:
        return _pad_values(self._spectrum, self.clustering.cluster_count)

    @cached_property
    def eigenvectors(self) -> Array:
        """(nodes, clusters)."""
        return self._pad_vectors(self._spectrum, self.clustering.cluster_count)

    @cached_property
    def eigenmap(self) -> tuple[Array, Array]:
        """The eigenvalue of each column, and (nodes, component_count) real coordinates."""
        pencil = self.clustering.spectrum.pencil if self.clustering.spectrum else None
        # Without repulsion the first vector is constant, and ``SpectralEmbedding`` drops it.
        start = int(pencil is not None and not pencil.is_complex and not is_signed(pencil.weights))
        stop = start + self.component_count
        spectrum = _extend_spectrum(self.clustering.spectrum, stop)
        values, vectors = _pad_values(spectrum, stop), self._pad_vectors(spectrum, stop)
        if np.iscomplexobj(vectors):
            values, vectors = values.repeat(2), vectors.view(float)
        return values[start:stop], vectors[:, start:stop]

    def predict(self, new_samples: Any) -> Array:
        rows = self._compute_rows(new_samples)
        weights, labels = self.clustering.network.weights, self.clustering.labels
        if self.clustering.direction == "used":
            scores = _compute_log_likelihoods(rows.maximum(0), weights.maximum(0), labels)
            scores += _compute_log_likelihoods(-rows.minimum(0), -weights.minimum(0), labels)
        else:
            scores = _compute_association_gains(rows, weights, labels)
            # An isolated node joins the largest cluster.
            scores[compute_degrees(rows) == 0] = np.bincount(labels[self.graph.node_indices])
        return self._restore_fitted_results(new_samples, scores.argmax(axis=1), labels)

    def transform(self, new_samples: Any) -> Array:
        estimates = self._average_neighbours(self._compute_rows(new_samples)) @ self._extension
        return self._restore_fitted_results(new_samples, estimates, self.eigenmap[1])

    @cached_property
    def _extension(self) -> Array:
        """The least-squares map from the fitted nodes' neighbour averages to their coordinates.

        In a plain graph it equals the Nyström extension, diag(1 / eigenvalue). That formula fails
        if the pencil differs from the input rows: if repulsion was scaled, or edges are directed.
        """
        averages = self._average_neighbours(self.clustering.network.weights)
        return np.asarray(np.linalg.lstsq(averages, self.eigenmap[1], rcond=1e-9)[0])

    def _average_neighbours(self, rows: Sparse) -> Array:
        """Return W x / D for these ``rows`` of W, with D regularised as in the fit."""
        degrees = np.maximum(compute_degrees(rows) + self._added_degree, 1e-300)
        return np.asarray(rows @ self.eigenmap[1] / degrees[:, None])

    @cached_property
    def _added_degree(self) -> float:
        """The pencil's regularisation, in the units of the network's weights."""
        if not self.clustering.spectrum:
            return 0
        pencil = self.clustering.spectrum.pencil
        fraction = pencil.degree.sum() / (compute_degrees(pencil.weights).sum() or 1) - 1
        mean_degree = compute_degrees(self.clustering.network.weights).sum() / len(pencil)
        return float(max(fraction, 0) * mean_degree)

    def _compute_rows(self, new_samples: Any) -> Sparse:
        rows = csr_array(self.graph.compute_weights(new_samples))
        return self.clustering.network.normalise_rows(rows)

    @cached_property
    def _spectrum(self) -> Spectrum | None:
        return _extend_spectrum(self.clustering.spectrum, self.clustering.cluster_count)

    def _pad_vectors(self, spectrum: Spectrum | None, count: int) -> Array:
        """Return (nodes, count) vectors: zero at isolated nodes and beyond the graph's last."""
        vectors = spectrum.expand_vectors(count) if spectrum else np.empty((0, 0))
        padded = np.zeros((len(self.clustering.labels), count), vectors.dtype)
        padded[self.clustering.connected_nodes, : vectors.shape[1]] = vectors
        return padded

    def _restore_fitted_results(self, new_samples: Any, estimates: Array, results: Array) -> Array:
        """Overwrite ``estimates`` with the node's ``results`` where a sample is a training row."""
        (fitted_hashes, nodes), hashes = self._row_hashes, hash_rows(new_samples)
        indices = np.searchsorted(fitted_hashes, hashes).clip(max=len(fitted_hashes) - 1)
        is_fitted = fitted_hashes[indices] == hashes
        estimates[is_fitted] = results[nodes[indices[is_fitted]]]
        return estimates

    @cached_property
    def _row_hashes(self) -> tuple[Array, Array]:
        """The sorted distinct hashes of the training rows, and the first node with each."""
        return np.unique(hash_rows(self.graph.rows), return_index=True)


def _extend_spectrum(spectrum: Spectrum | None, count: int) -> Spectrum | None:
    """Solve again if the fit computed fewer than ``count`` eigenpairs."""
    if spectrum and len(spectrum.values) < count:
        return Spectrum.from_pencil(spectrum.pencil, count)
    return spectrum


def _pad_values(spectrum: Spectrum | None, count: int) -> Array:
    values = spectrum.values[:count] if spectrum else np.empty(0)
    return np.pad(values, (0, count - len(values)))


def _sum_by_cluster(rows: Sparse, labels: Array) -> Array:
    membership = csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return np.asarray((rows @ membership).toarray())


def _compute_association_gains(rows: Sparse, weights: Sparse, labels: Array) -> Array:
    """Return the (new nodes, clusters) first-order gain in internal weight / volume on joining.

    If any cluster attracts a node, the clusters that do not get -inf.
    """
    cluster_weights = _sum_by_cluster(rows, labels)
    volumes = np.maximum(np.bincount(labels, compute_degrees(weights)), 1e-150)
    associations = sum_internal_weights(weights, labels) / volumes
    gains: Array = (2 * cluster_weights - np.outer(compute_degrees(rows), associations)) / volumes
    gains[(cluster_weights <= 0) & (cluster_weights > 0).any(axis=1, keepdims=True)] = -np.inf
    return gains


def _compute_log_likelihoods(rows: Sparse, weights: Sparse, labels: Array) -> Array:
    """Return the (new nodes, clusters) log-likelihood of ``rows`` as a member's outgoing edges.

    A member's weight to each cluster is modelled as a Poisson count.
    """
    rates = contract_matrix(weights, labels).toarray() / np.bincount(labels)[:, None]
    log_rates = np.log(rates + 1e-3 * (rates.mean() or 1))
    return np.asarray(_sum_by_cluster(rows, labels) @ log_rates.T - rates.sum(axis=1))
