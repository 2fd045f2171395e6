"""The reading of a graph as flows between clusters: ranks, layers and cycles."""

from functools import partial

import numpy as np

from figureground.clustering.block_model import BlockModel
from figureground.clustering.kmeans import run_kmeans
from figureground.clustering.network import Parts
from figureground.clustering.selection import (
    SILHOUETTE_SAMPLE_SIZE,
    Candidate,
    compute_silhouette,
    find_best,
)
from figureground.clustering.spectrum import MAX_NODE_VECTORS, Spectrum, build_regularised_pencil
from figureground.clustering.symmetric import CommunityReading
from figureground.runtime.arrays import Array

_MAX_VECTOR_COUNT = 6
#: The search tries up to this many more clusters than the best count so far.
_MAX_EXTRA_CLUSTERS = 3


class FlowReading:
    """Proposes partitions from the pencil (iR, D), with R = (W - W') / 2.

    The vectors that ``communities`` last computed are further features, because clusters that
    differ in direction may also differ in density. ``allow_tiers`` accepts clusters that only
    divide a continuous ranking, as a given number of clusters requires.
    """

    def __init__(
        self,
        parts: Parts,
        has_negative_weights: bool,
        communities: CommunityReading,
        allow_tiers: bool,
    ) -> None:
        means, skew = parts
        if has_negative_weights:
            # A negative edge from j to k orders the two nodes as a positive one from k to j does.
            means = abs(skew)
        self._model = BlockModel.from_directed(means, skew.data, discount_hubs=not allow_tiers)
        self._pencil = build_regularised_pencil(skew, is_skew=True)
        self._communities = communities

    def propose_partition(self, cluster_count: int) -> Candidate:
        spectrum = self._solve_spectrum(cluster_count // 2)  # a complex vector spans two dimensions
        return self._round_spectrum(spectrum, self._build_features(spectrum), cluster_count)

    def search_partitions(self) -> list[Candidate]:
        spectrum, candidates = self._solve_spectrum(_MAX_VECTOR_COUNT), list[Candidate]()
        if not (outlier_count := spectrum.outlier_count):
            return candidates
        features = self._build_features(spectrum)
        for count in range(2, len(features) // 2 + 1):
            candidates.append(self._round_spectrum(spectrum, features, count))
            best_count = find_best(candidates).cluster_count
            if count >= max(best_count + _MAX_EXTRA_CLUSTERS, 2 * outlier_count + 1):
                break
        return candidates

    def _solve_spectrum(self, vector_count: int) -> Spectrum:
        vector_count = min(vector_count, _MAX_VECTOR_COUNT, len(self._model) // 2)
        return Spectrum.from_pencil(self._pencil, max(vector_count, 1))

    def _build_features(self, spectrum: Spectrum) -> Array:
        """Return the vectors that stand out from the noise, weighted by their eigenvalues."""
        vectors = (spectrum.vectors * spectrum.values)[:, : max(spectrum.outlier_count, 1)]
        features = [vectors.real, vectors.imag]
        if symmetric := self._communities.spectrum:
            count = min(symmetric.outlier_count, MAX_NODE_VECTORS)
            features.append((symmetric.expand_vectors(count) * symmetric.values[:count])[:, 1:] / 2)
        return np.hstack(features)

    def _round_spectrum(self, spectrum: Spectrum, features: Array, cluster_count: int) -> Candidate:
        result = run_kmeans(features, cluster_count)
        stride = 1 + len(features) // SILHOUETTE_SAMPLE_SIZE
        measure = partial(compute_silhouette, features[::stride], result.labels[::stride])
        return Candidate(self._model.refine_labels(result.labels), spectrum, self._model, measure)
