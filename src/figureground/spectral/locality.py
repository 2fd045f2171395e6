"""Heuristics that distinguish spatial neighbourhood graphs from networks with long-range edges."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.matrices import Sparse

_SAMPLE_SIZE = 200


def is_mesh(weights: Sparse) -> bool:
    """Return whether a symmetric graph has near-uniform degrees and only local edges.

    Nearest-neighbour graphs do, and so do paths and pixel grids of any signs.
    """
    row_lengths = np.diff(weights.indptr)
    histogram = np.bincount(row_lengths)
    if histogram[0] or len(row_lengths) <= 12:
        return False
    if (variation := row_lengths.std() / row_lengths.mean()) >= 0.6:
        return False
    if histogram.max() >= 0.8 * len(row_lengths) and histogram.argmax() <= 4:
        return True
    if np.count_nonzero(weights.data < 0) > weights.nnz / 20:
        return False  # similar rows indicate locality only without repulsion, or with very little
    return _estimate_excess_similarity(weights) > (0.25 if variation < 0.3 else 0.4)


def is_banded(weights: Sparse) -> bool:
    """Return whether most entries are near the diagonal, as in a grid graph."""
    rows, columns = _sample_edges(weights)
    return bool(np.mean(abs(rows - columns) < weights.shape[0] / 30) > 0.5)


def is_knn_graph(weights: Sparse, symmetric_part: Sparse) -> bool:
    """Return whether a directed graph resembles a k-nearest-neighbour graph.

    Its out-degrees are equal, and its reciprocity is well above random but below 1.
    """
    out_degrees, reciprocity = np.diff(weights.indptr), 2 - symmetric_part.nnz / weights.nnz
    random_reciprocity = out_degrees.max() / len(out_degrees)
    return bool(np.ptp(out_degrees) <= 1 and max(0.15, 1.5 * random_reciprocity) < reciprocity < 1)


def estimate_neighbour_overlap(weights: Sparse) -> float:
    """Estimate the fraction of a node's neighbours that an adjacent node shares."""
    source_rows, target_rows = (weights[nodes].astype(bool) for nodes in _sample_edges(weights))
    return float(source_rows.multiply(target_rows).nnz / max(source_rows.nnz, 1))


def sample_indices(length: int, sample_size: int) -> Array:
    """Return sorted indices below ``length``. Golden-ratio steps avoid aliasing with a stencil."""
    fractions = np.arange(min(length, sample_size)) * 0.6180339887 % 1
    return np.sort(fractions * length).astype(np.uint64)


def _sample_edges(weights: Sparse) -> tuple[Array, Array]:
    return locate_entries(weights, sample_indices(weights.nnz, _SAMPLE_SIZE))


def locate_entries(weights: Sparse, entries: Array) -> tuple[Array, Array]:
    """Return the rows and columns of ``weights.data[entries]``."""
    entries = entries.astype(weights.indptr.dtype)  # or the search would convert ``indptr``
    return np.searchsorted(weights.indptr, entries, "right") - 1, weights.indices[entries]


def _estimate_excess_similarity(weights: Sparse) -> float:
    """Estimate the mean cosine similarity of adjacent nodes' rows, minus that of random rows.

    It is 0 in a random graph, and near 1 in disjoint cliques.
    """
    rng = np.random.default_rng(0)
    entries = rng.integers(weights.nnz, size=min(20 * _SAMPLE_SIZE, weights.nnz))
    magnitudes = abs(weights.data[entries])
    entries = rng.choice(entries, _SAMPLE_SIZE, p=magnitudes / magnitudes.sum())
    sources, targets = locate_entries(weights, entries)
    adjacent_similarity, random_similarity = (
        _compute_mean_cosine(weights.indptr, weights.indices, weights.data, sources, partners)
        for partners in (targets, np.roll(targets, 1))
    )
    return adjacent_similarity - random_similarity


@kernel
def _compute_mean_cosine(
    indptr: Array, indices: Array, data: Array, sources: Array, targets: Array
) -> float:
    """Return the mean over i of the cosine similarity of rows ``sources[i]`` and ``targets[i]``."""
    dense_row, total = np.zeros(len(indptr)), 0.0
    for pair in range(len(sources)):
        source_square, target_square, dot = 0.0, 0.0, 0.0
        for entry in range(indptr[sources[pair]], indptr[sources[pair] + 1]):
            dense_row[indices[entry]] = data[entry]
            source_square += data[entry] ** 2
        for entry in range(indptr[targets[pair]], indptr[targets[pair] + 1]):
            dot += dense_row[indices[entry]] * data[entry]
            target_square += data[entry] ** 2
        for entry in range(indptr[sources[pair]], indptr[sources[pair] + 1]):
            dense_row[indices[entry]] = 0
        total += dot / (np.sqrt(source_square) * np.sqrt(target_square))
    return total / len(sources)
