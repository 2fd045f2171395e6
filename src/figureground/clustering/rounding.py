"""From the eigenvectors of a symmetric graph to candidates with a given number of clusters."""

from functools import cached_property, partial

import numpy as np

from figureground.clustering.block_model import BlockModel
from figureground.clustering.kmeans import run_kmeans
from figureground.clustering.local_search import maximise_association
from figureground.clustering.merging import merge_clusters
from figureground.clustering.metrics import is_signed
from figureground.clustering.mixture import Mixture, has_dependent_edges
from figureground.clustering.selection import SILHOUETTE_SAMPLE_SIZE, Candidate, compute_silhouette
from figureground.clustering.spectrum import MAX_NODE_VECTORS, Spectrum
from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Sparse, with_data

#: A label is uncertain below this k-means silhouette.
_CONFIDENT_SILHOUETTE = 0.2
#: With more uncertain labels than this, the block model's slower refinement is more accurate.
_MAX_UNCERTAIN_FRACTION = 0.01
#: Node moves recover signed clusters whose vectors are within the noise. A lower silhouette than
#: this then reflects that noise, not the partition.
_NOISY_SILHOUETTE = 0.4
#: Finer partitions are tried up to this node_count * vector_count**2, where they take a second.
_MAX_FINER_COST = 3e7
#: The ``restart_budget`` of k-means for a rough candidate, and for a mixture's final start.
_ROUGH_BUDGET, _MIXTURE_BUDGET = 2e5, 1e6


class Rounder:
    """Rounds and refines partitions of symmetric ``weights`` with no self-loops.

    ``is_mesh`` says that each node is adjacent only to its neighbours in some space.
    ``is_directed`` says that ``weights`` is the symmetric part of a directed graph.
    """

    def __init__(self, weights: Sparse, is_mesh: bool, is_directed: bool) -> None:
        self.weights, self.is_mesh, self.is_signed = weights, is_mesh, is_signed(weights)
        self.node_count = int(weights.shape[0])
        #: The weights of the pencil.
        self.balanced = _balance_repulsion(weights) if self.is_signed else weights
        self.is_dependent = not (is_mesh or is_directed) and has_dependent_edges(weights)
        #: Whether the block model is accurate enough to move nodes and to merge clusters.
        self.is_modelled = not (is_mesh or self.is_dependent)

    @cached_property
    def model(self) -> BlockModel:
        return BlockModel.from_symmetric(self.weights)

    def list_vector_counts(self, cluster_count: int) -> list[int]:
        """k clusters span k dimensions, but only k - 1 if repulsion cancels the constant vector."""
        if not self.is_signed or cluster_count == 1:
            return [cluster_count]
        is_cancelled = self.balanced is not self.weights
        return [cluster_count - 1] if is_cancelled else [cluster_count, cluster_count - 1]

    def make_candidate(self, spectrum: Spectrum, labels: Array) -> Candidate:
        cluster_count = labels.max() + 1
        vector_count = max(self.list_vector_counts(cluster_count)[0], 2)  # 1-D rows are all +-1
        measure = partial(self._measure_silhouette, spectrum, vector_count, labels)
        mixture = self._build_mixture(spectrum, cluster_count) if self.is_dependent else None
        return Candidate(labels, spectrum, self.model, measure, self.is_mesh, mixture)

    def round_roughly(self, spectrum: Spectrum, cluster_count: int) -> list[Candidate]:
        """Return candidates by k-means with few restarts."""
        if cluster_count == 1:
            return [self.make_candidate(spectrum, np.zeros(self.node_count, np.int32))]
        if self.is_dependent and self.is_signed:
            return [self._round_by_mixture(spectrum, cluster_count, _ROUGH_BUDGET)]
        return [
            self.make_candidate(spectrum, _cluster_roughly(spectrum, vector_count, cluster_count))
            for vector_count in self.list_vector_counts(cluster_count)
        ]

    def round_and_refine(self, spectrum: Spectrum, cluster_count: int) -> list[Candidate]:
        """Return candidates by k-means and node moves."""
        if cluster_count == 1 or cluster_count >= self.node_count:
            return [self.make_candidate(spectrum, np.arange(self.node_count) % cluster_count)]
        if self.is_dependent and self.is_signed:
            return [self._round_by_mixture(spectrum, cluster_count, _MIXTURE_BUDGET)]
        return [
            self.make_candidate(spectrum, labels)
            for vector_count in self.list_vector_counts(cluster_count)
            for labels in self._list_refined_labels(spectrum, vector_count, cluster_count)
        ]

    def should_merge(self, candidate: Candidate) -> bool:
        """Return whether ``merge_finer_partitions`` may improve on ``candidate``: it has a small
        cluster, and the spectrum has more outliers."""
        spectrum, cluster_count = candidate.spectrum, candidate.cluster_count
        cost = self.node_count * (2 * cluster_count + 4) ** 2
        if self.is_signed or not self.is_modelled or spectrum.aggregates is not None:
            return False
        if not 1 < cluster_count <= MAX_NODE_VECTORS or cost > _MAX_FINER_COST:
            return False
        sizes = np.bincount(candidate.labels)
        return bool(sizes.min() < 0.75 * sizes.mean()) and spectrum.has_further_outliers()

    def merge_finer_partitions(self, spectrum: Spectrum, cluster_count: int) -> list[Candidate]:
        """Return candidates that are merged from up to three higher counts, within the outliers.

        A small, tight part of a cluster can take a leading vector, and hide a larger division.
        """
        max_count = min(spectrum.outlier_count, 2 * cluster_count + 4, self.node_count // 2)
        if max_count <= cluster_count:
            return []
        return [
            self.make_candidate(
                spectrum,
                self._merge_and_refine(_cluster_roughly(spectrum, count, count), cluster_count),
            )
            for count in np.unique(np.linspace(cluster_count + 1, max_count, 3, dtype=int))
        ]

    def _measure_silhouette(self, spectrum: Spectrum, vector_count: int, labels: Array) -> float:
        stride = 1 + len(labels) // max(SILHOUETTE_SAMPLE_SIZE, 10 * vector_count)
        points = spectrum.expand_vectors(vector_count, stride)
        silhouette = compute_silhouette(points, labels[::stride], self.is_mesh)
        if self.is_signed and self.is_modelled and vector_count > spectrum.outlier_count:
            return max(silhouette, _NOISY_SILHOUETTE)
        return silhouette

    def _list_refined_labels(
        self, spectrum: Spectrum, vector_count: int, cluster_count: int
    ) -> list[Array]:
        # Only regularisation and repulsion shrink the rows of weakly connected nodes.
        normalise = spectrum.pencil.degree.sum() > 1.001 * self.weights.data.sum()
        result = run_kmeans(spectrum.vectors[:, :vector_count], cluster_count, normalise)
        labels = spectrum.expand_labels(result.labels)
        is_exact = spectrum.aggregates is None and vector_count > 1
        silhouettes = result.silhouettes if is_exact else np.zeros(self.node_count)
        is_uncertain = silhouettes < _CONFIDENT_SILHOUETTE
        can_model = self.is_signed or (is_exact and cluster_count <= MAX_NODE_VECTORS)
        if not (self.is_modelled and can_model) or is_uncertain.mean() <= _MAX_UNCERTAIN_FRACTION:
            # If every node could move, the partition would drift away from the embedding's.
            return [maximise_association(self.weights, labels, is_uncertain)]
        refined = [self.model.refine_labels(labels)]
        if self.is_signed and is_exact:
            # In noisy vectors k-means may join two clusters and split a third. No move undoes it.
            finer = _split_largest_clusters(spectrum.vectors[:, :vector_count], refined[0])
            refined.append(self._merge_and_refine(self.model.refine_labels(finer), cluster_count))
        return refined

    def _merge_and_refine(self, labels: Array, cluster_count: int) -> Array:
        return self.model.refine_labels(merge_clusters(self.balanced, labels, cluster_count))

    def _round_by_mixture(
        self, spectrum: Spectrum, cluster_count: int, restart_budget: float
    ) -> Candidate:
        """A continuous factor may take one of the leading vectors, so also start from one more."""
        initial_labels = [
            run_kmeans(spectrum.expand_vectors(count), cluster_count, True, restart_budget).labels
            for count in (cluster_count, cluster_count + 1)
        ]
        mixture = self._build_mixture(spectrum, cluster_count)
        return self.make_candidate(spectrum, mixture.refine_labels(*initial_labels))

    def _build_mixture(self, spectrum: Spectrum, cluster_count: int) -> Mixture:
        vector_count = max(cluster_count + 2, MAX_NODE_VECTORS + 1)
        return Mixture.from_spectrum(spectrum, vector_count, self.is_signed)


def _cluster_roughly(spectrum: Spectrum, vector_count: int, cluster_count: int) -> Array:
    vectors = spectrum.vectors[:, :vector_count]
    return spectrum.expand_labels(run_kmeans(vectors, cluster_count, True, _ROUGH_BUDGET).labels)


def _split_largest_clusters(points: Array, labels: Array) -> Array:
    """Split the larger half of the clusters in two. The largest has at least two nodes."""
    labels, sizes = labels.copy(), np.bincount(labels)
    for cluster in np.argsort(-sizes, kind="stable")[: 1 + len(sizes) // 2]:
        if len(members := np.flatnonzero(labels == cluster)) > 1:
            labels[members[run_kmeans(points[members], 2).labels > 0]] = labels.max() + 1
    return labels


def _balance_repulsion(weights: Sparse) -> Sparse:
    """Scale the negative weights so that their total does not exceed that of the positive ones.

    With many clusters most edges are negative, and the few positive ones are more informative.
    """
    negatives = np.minimum(weights.data, 0)
    repulsion = -negatives.sum()
    attraction = weights.data.sum() + repulsion
    if not 1e-6 * repulsion < attraction < repulsion:
        return weights
    negatives *= attraction / repulsion - 1
    negatives += weights.data
    return with_data(weights, negatives)
