"""Degrees and partition scores of a sparse signed graph with no self-loops."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.matrices import Sparse


def is_signed(weights: Sparse) -> bool:
    return bool(weights.data.min(initial=0) < 0)


def compute_degrees(weights: Sparse) -> Array:
    """Return the row sums of |W|. Their sum over a cluster is its volume."""
    degrees, data = np.empty(weights.shape[0]), weights.data
    _sum_row_magnitudes(weights.indptr, abs(data) if data.dtype.kind == "c" else data, degrees)
    return degrees


def sum_internal_weights(weights: Sparse, labels: Array) -> Array:
    """Return, for each cluster, the sum of W[j, k] over its members j and k."""
    sums = np.empty(len(labels))
    _sum_internal_rows(weights.indptr, weights.indices, weights.data, labels.astype(np.int32), sums)
    return np.bincount(labels, sums)


def compute_modularity(weights: Sparse, degrees: Array, labels: Array) -> float:
    """Return the fraction of the weight inside clusters, minus that in a random graph."""
    fractions = np.bincount(labels, degrees) / degrees.sum()
    expected = weights.data.sum() * (fractions @ fractions)
    return float((sum_internal_weights(weights, labels).sum() - expected) / degrees.sum())


@kernel
def _sum_row_magnitudes(indptr: Array, data: Array, sums: Array) -> None:
    for node in range(len(sums)):
        total = 0.0
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            total += abs(data[entry])
        sums[node] = total


@kernel
def _sum_internal_rows(
    indptr: Array, indices: Array, data: Array, labels: Array, sums: Array
) -> None:
    for node in range(len(labels)):
        total = 0.0
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            total += data[entry] * (labels[np.uint32(indices[entry])] == labels[node])
        sums[node] = total
