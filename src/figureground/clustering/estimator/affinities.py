"""Edge weights from samples: among the training samples, and from new samples to those."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels
from sklearn.neighbors import NearestNeighbors

from figureground.runtime.arrays import Array
from figureground.runtime.cores import get_thread_count
from figureground.spectral.matrices import Sparse

#: A sample's scale is its distance to the neighbour of this rank.
_SCALE_RANK = 7
#: The decay in a nearest-neighbour graph: just enough to discount neighbours in another cluster.
_NEIGHBOUR_DECAY = 0.2
#: The minimum weight of a neighbour, so that even an outlier has a nearest cluster.
_MIN_WEIGHT = 1e-12
#: scikit-learn's threads add 10 ms to a search, which is more than they save on fewer queries.
_MAX_SERIAL_QUERIES = 2000


class LocalScaling:
    """Weights to the ``neighbour_count`` nearest samples, or to all if that is None.

    A weight is exp(-decay d^2 / (s_j s_k)), where s is each sample's scale, as in "Self-tuning
    spectral clustering". It is invariant to the data's units and to a cluster's density. The
    samples must be distinct.
    """

    def __init__(
        self, samples: Any, neighbour_count: int | None, metric: str = "euclidean"
    ) -> None:
        sample_count = samples.shape[0]
        self._neighbour_count = neighbour_count and min(neighbour_count, sample_count - 1)
        # Distances are computed from dot products, which lose precision under a large offset.
        self._mean = None if issparse(samples) or metric == "precomputed" else samples.mean(0)
        samples = self._subtract_mean(samples)
        self._index = NearestNeighbors(metric=metric).fit(samples)
        # With few samples, the neighbour of rank _SCALE_RANK would be in another cluster.
        max_rank = min(_SCALE_RANK, neighbour_count or _SCALE_RANK)
        self._rank = int(np.clip(sample_count // 8, 1, max_rank))
        self._scales, self._decay = np.ones(sample_count), _NEIGHBOUR_DECAY
        #: (samples, samples), symmetric.
        self.weights: Any = np.zeros((1, 1))
        if sample_count == 1:
            return
        search_count = self._neighbour_count or min(4 * self._rank, sample_count - 1)
        distances, neighbours = self._find_neighbours(None, search_count)
        self._scales = self._compute_scales(distances)
        if self._neighbour_count:
            weights = self._build_sparse_weights(distances, neighbours)
            self.weights = (weights + weights.T) / 2
        else:
            # Distances concentrate in high dimensions, so weights must decay faster to stay local.
            growth = np.median(distances[:, -1] / self._scales) ** 2 - 1
            self._decay = max(4 / max(growth, 0.1), 1)
            self.weights = self._build_dense_weights(samples, neighbours[:, 0])

    def compute_weights(self, new_samples: Any) -> Sparse:
        """Return the (new samples, training samples) weights."""
        count = min(self._neighbour_count or 4 * _SCALE_RANK, len(self._scales))
        distances, neighbours = self._find_neighbours(self._subtract_mean(new_samples), count)
        return self._build_sparse_weights(distances, neighbours)

    def _find_neighbours(self, queries: Any, count: int) -> tuple[Array, Array]:
        """Return distances and indices. None queries each training sample among the others."""
        query_count = len(self._scales) if queries is None else queries.shape[0]
        thread_count = get_thread_count() if query_count > _MAX_SERIAL_QUERIES else 1
        index = copy(self._index).set_params(n_jobs=thread_count)
        distances, indices = index.kneighbors(queries, count)
        return distances, indices

    def _subtract_mean(self, samples: Any) -> Any:
        if self._mean is None:
            return samples
        return (samples.toarray() if issparse(samples) else samples) - self._mean

    def _compute_scales(self, distances: Array) -> Array:
        scales: Array = np.maximum(distances[:, self._rank - 1], 1e-9 * distances.mean() + 1e-150)
        return scales

    def _apply_decay(self, scaled_squares: Array) -> Array:
        """In a dense graph, pairs within their scale weigh 1, or the closest would dominate."""
        excess = np.maximum(scaled_squares - (self._neighbour_count is None), 0)
        weights: Array = np.exp(-self._decay * excess)
        return np.maximum(weights, _MIN_WEIGHT, out=weights)

    def _build_sparse_weights(self, distances: Array, neighbours: Array) -> Sparse:
        query_scales = self._compute_scales(distances)[:, None]
        scaled_squares = distances / query_scales * (distances / self._scales[neighbours])
        indptr = np.arange(len(neighbours) + 1) * neighbours.shape[1]
        shape = (len(neighbours), len(self._scales))
        weights = self._apply_decay(scaled_squares)
        return csr_array((weights.ravel(), neighbours.ravel(), indptr), shape)

    def _build_dense_weights(self, samples: Any, nearest: Array) -> Array:
        """Negligible weights become 0, except each sample's weight to its ``nearest`` neighbour."""
        squares = euclidean_distances(samples, squared=True) / np.outer(self._scales, self._scales)
        weights = self._apply_decay((squares + squares.T) / 2)
        weights[weights <= _MIN_WEIGHT] = 0
        pairs = np.arange(len(nearest)), nearest
        weights[pairs] = weights[pairs[::-1]] = np.maximum(weights[pairs], _MIN_WEIGHT)
        return weights


@dataclass(frozen=True, eq=False)
class PairwiseKernel:
    """One of scikit-learn's kernels, or a function of two samples."""

    samples: Any
    metric: str | Callable[..., float]
    parameters: dict[str, Any]

    def compute_weights(self, new_samples: Any) -> Array:
        """Return the (new samples, training samples) weights."""
        weights: Array = pairwise_kernels(
            new_samples, self.samples, self.metric, filter_params=True, **self.parameters
        )
        return weights


@dataclass(frozen=True, eq=False)
class MatrixFunction:
    """A function from all samples to their weights, as ``SpectralEmbedding`` takes."""

    samples: Any
    function: Callable[[Any], Any]

    def compute_weights(self, new_samples: Any) -> Sparse:
        """Return the (new samples, training samples) block of the weights among both."""
        stack = vstack if issparse(self.samples) or issparse(new_samples) else np.vstack
        weights = csr_array(self.function(stack([self.samples, new_samples])))
        return weights[self.samples.shape[0] :, : self.samples.shape[0]]


def is_matrix_function(function: Callable[..., Any], keywords: dict[str, Any]) -> bool:
    """Return whether ``function`` requires exactly one argument, unlike a kernel of two samples."""
    try:
        parameters = signature(function).parameters
    except ValueError:  # a compiled function, such as np.dot, may have no signature
        return False
    return (
        sum(
            parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            and name not in keywords
            for name, parameter in parameters.items()
        )
        == 1
    )


def hash_rows(rows: Any) -> Array:
    """Return a 64-bit hash of each float64 row, dense or sparse: the sum of its entries' hashes."""
    matrix = csr_array(rows)
    multiplier = np.uint64(0x9E3779B97F4A7C15)
    bits = matrix.data.view(np.uint64) + (matrix.indices.astype(np.uint64) + 1) * multiplier
    for _ in range(2):
        bits = (bits ^ bits >> 32) * multiplier
    prefix_sums = np.append(np.uint64(0), np.cumsum((bits ^ bits >> 32) * (matrix.data != 0)))
    hashes: Array = np.diff(prefix_sums[matrix.indptr])
    return hashes
