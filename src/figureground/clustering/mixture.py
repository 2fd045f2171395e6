"""A Gaussian mixture on the embedding, which models a matrix of correlations or similarities.

The edges of such a matrix are dependent: they follow from a position for each
node. A block model would find every direction of those positions significant, even one of pure
noise. Clusters exist only if a mixture describes the positions better than one Gaussian does.
The components share a covariance, which absorbs continuous factors such as a market's.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from figureground.clustering.kmeans import normalise_rows
from figureground.clustering.metrics import is_signed
from figureground.clustering.spectrum import Spectrum
from figureground.runtime.arrays import Array
from figureground.spectral.locality import sample_indices
from figureground.spectral.matrices import Sparse

_ITERATION_COUNT = 8
#: A covariance needs this many points for each dimension.
_POINTS_PER_DIMENSION = 4
#: Consecutive eigenvalues of noise are closer than this ratio, unless the graph is tiny.
_MIN_GAP_RATIO = 1.3


def has_dependent_edges(weights: Sparse) -> bool:
    """Return whether symmetric ``weights`` are nearly complete, or resemble correlations of which
    only the significant ones were kept: signed, continuous, and on at least 4% of the pairs."""
    if (node_count := weights.shape[0]) < 2 * _POINTS_PER_DIMENSION:
        return False  # too few points to fit a mixture
    density = weights.nnz / (node_count * (node_count - 1))
    if not 0.04 <= density < 0.75:
        return bool(density >= 0.75)
    magnitudes = abs(weights.data[sample_indices(weights.nnz, 1000)])
    return is_signed(weights) and len(np.unique((magnitudes / magnitudes.max()).round(2))) > 20


class _Fit(NamedTuple):
    gain: float  #: the log-likelihood ratio to one Gaussian
    posteriors: Array  #: (nodes, clusters)


@dataclass(frozen=True, eq=False)
class Mixture:
    points: Array  #: (nodes, dimensions), the most informative dimensions first
    values: Array  #: the descending eigenvalues, from that of the first dimension

    @classmethod
    def from_spectrum(cls, spectrum: Spectrum, vector_count: int, has_signs: bool) -> Self:
        """Use those of the first ``vector_count`` vectors whose eigenvalues are positive."""
        positive_count = max(int(np.count_nonzero(spectrum.values[:vector_count] > 0)), 1)
        points = spectrum.expand_vectors(positive_count)
        # Division by the degree would reduce a factor with loadings of either sign to two values.
        points = points * spectrum.pencil.degree[:, None] if has_signs else points
        return cls(points, spectrum.values)

    def compute_saving(self, labels: Array) -> float:
        """Return the nats that ``labels`` save over one Gaussian, by the Bayesian information
        criterion, in the better of two spaces: one dimension for each cluster, or all."""
        node_count, cluster_count = len(labels), labels.max() + 1
        savings = []
        for dimension in {cluster_count, self.points.shape[1]}:
            points = _whiten_points(
                self.points[:, : self._limit_dimension(dimension, cluster_count)]
            )
            parameter_count = (cluster_count - 1) * (points.shape[1] + 1)
            gain = _run_em(points, labels, 1).gain
            savings.append(gain - parameter_count * np.log(node_count) / 2)
        # Without a gap the vectors are an arbitrary choice among many, some clustered by chance.
        values = self.values[cluster_count - 2 : cluster_count + 1]
        has_gap = (values[:-1] > _MIN_GAP_RATIO * values[1:]).any()
        return float(max(savings) - (0 if has_gap else 2 * np.log(node_count)))

    def compute_confidence(self, labels: Array) -> Array:
        """Return the posterior probability of each node's label."""
        posteriors = _run_em(self._get_directions(labels), labels, 1).posteriors
        confidence: Array = posteriors[np.arange(len(labels)), labels]
        return confidence

    def refine_labels(self, *initial_labels: Array) -> Array:
        """Return the most likely result of expectation-maximisation from each partition.

        If all results have an empty cluster, return the first partition.
        """
        directions = self._get_directions(initial_labels[0])
        fits = [_run_em(directions, labels, _ITERATION_COUNT) for labels in initial_labels]
        for fit in sorted(fits, key=lambda fit: -fit.gain):
            labels: Array = fit.posteriors.argmax(axis=1)
            if np.bincount(labels, minlength=fit.posteriors.shape[1]).all():
                return labels
        return initial_labels[0]

    def _get_directions(self, labels: Array) -> Array:
        """A cluster is a ray, along which the strength of membership varies. Two spare dimensions
        allow for continuous factors."""
        cluster_count = labels.max() + 1
        dimension = self._limit_dimension(cluster_count + 2, cluster_count)
        return _whiten_points(normalise_rows(self.points[:, :dimension]))

    def _limit_dimension(self, dimension: int, cluster_count: int) -> int:
        return min(dimension, max(len(self.points) // _POINTS_PER_DIMENSION, cluster_count))


def _whiten_points(points: Array) -> Array:
    """Return coordinates of zero mean and unit covariance, without any constant direction."""
    basis, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    whitened: Array = basis[:, lengths > 1e-6 * np.linalg.norm(points)] * len(points) ** 0.5
    return whitened


def _run_em(points: Array, labels: Array, iteration_count: int) -> _Fit:
    """Fit the mixture to whitened ``points``, starting from ``labels``."""
    (node_count, dimension), posteriors = points.shape, np.eye(labels.max() + 1)[labels]
    for _ in range(iteration_count):
        sizes = posteriors.sum(axis=0) + 1e-9
        means = posteriors.T @ points / sizes[:, None]
        # The prior is one more point of unit covariance, so exact clusters have a finite gain.
        covariance = np.eye(dimension) + (np.eye(dimension) - means.T * sizes @ means) / node_count
        precision = np.linalg.inv(covariance)
        slopes = means @ precision
        scores = points @ slopes.T - np.vecdot(slopes, means) / 2 + np.log(sizes / node_count)
        max_scores = scores.max(axis=1, keepdims=True)
        posteriors = np.exp(scores - max_scores)
        totals = posteriors.sum(axis=1, keepdims=True)
        posteriors /= totals
    shared_term = dimension - precision.trace() + np.linalg.slogdet(precision).logabsdet
    gain = (max_scores + np.log(totals)).sum() + node_count * shared_term / 2
    return _Fit(float(gain), posteriors)
