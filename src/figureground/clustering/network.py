"""A signed and directed input graph, validated and in canonical form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.locality import is_knn_graph
from figureground.spectral.matrices import (
    Graph,
    Sparse,
    compute_row_indices,
    to_square_csr,
    with_data,
)
from figureground.spectral.validation import (
    SYMMETRY_TOLERANCE,
    is_symmetric,
    require_finite_entries,
)

_WEIGHT_SAMPLE_SIZE = 100_000

#: "none" for a symmetric graph, and "neighbours" for a nearest-neighbour graph. For any other,
#: whether the clusters "used" or "ignored" the direction of the edges.
type Direction = Literal["none", "neighbours", "ignored", "used"]


class Parts(NamedTuple):
    """The two parts of an asymmetric W. They have the same entries, some of which may be zero."""

    means: Sparse  #: (W + W') / 2
    skew: Sparse  #: (W - W') / 2

    @classmethod
    def from_weights(cls, weights: Sparse) -> Self:
        """``weights`` is in canonical format."""
        transposed = weights.T.tocsr()
        data, indices = (
            [np.empty(2 * weights.nnz) for _ in range(2)],
            np.empty(2 * weights.nnz, np.int32),
        )
        indptr = _merge_rows(
            weights.indptr, weights.indices, weights.data,
            transposed.indptr, transposed.indices, transposed.data, indices, *data,
        )  # fmt: skip
        count = indptr[-1]
        return cls(*(csr_array((x[:count], indices[:count], indptr), weights.shape) for x in data))


@dataclass(frozen=True, eq=False)
class Network:
    weights: Sparse  #: with no self-loops, explicit zeros or duplicate entries
    parts: Parts | None  #: None if the weights are symmetric
    direction: Direction  #: never "used", which only the clustering decides
    scale: float  #: the divisor that was applied to the input weights
    #: Whether the input was skew-symmetric, such as margins of victory. ``weights`` is then its
    #: positive part.
    is_skew_symmetric: bool
    weight_cap: float | None = None  #: the soft cap that was applied after ``scale``

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        weights, scale = _rescale_weights(_remove_self_loops(graph))
        if is_symmetric(weights):
            return cls(weights, None, "none", scale, False)
        parts = Parts.from_weights(weights)
        direction = _classify_direction(weights, parts)
        if is_skew_symmetric := not parts.means.data.any():
            parts = Parts.from_weights(weights := weights.maximum(0))
        return cls(weights, parts, direction, scale, is_skew_symmetric)

    @cached_property
    def symmetric(self) -> Sparse:
        """(W + W') / 2, with no explicit zeros."""
        symmetric = self.parts.means if self.parts else self.weights
        if self.parts and not symmetric.data.all():
            (symmetric := symmetric.copy()).eliminate_zeros()
        return symmetric

    def compress_weights(self) -> Network:
        """Return the network with a heavy tail of weights compressed logarithmically."""
        if (cap := _find_weight_cap(self.weights)) is None:
            return self
        weights = with_data(self.weights, _apply_soft_cap(self.weights.data, cap))
        parts = Parts.from_weights(weights) if self.parts else None
        return replace(self, weights=weights, parts=parts, weight_cap=cap)

    def __len__(self) -> int:
        return int(self.weights.shape[0])

    def normalise_rows(self, rows: Sparse) -> Sparse:
        """Apply to (new nodes, nodes) ``rows`` the transformation that produced ``weights``."""
        rows = (rows.maximum(0) if self.is_skew_symmetric else rows) / self.scale
        if self.weight_cap is None:
            return rows
        return with_data(rows, _apply_soft_cap(rows.data, self.weight_cap))


def _remove_self_loops(graph: Graph) -> Sparse:
    weights = to_square_csr(graph, "the graph")
    if weights.dtype.kind == "c":
        raise ValueError(f"the graph's weights must be real; got dtype {weights.dtype}")
    require_finite_entries(weights, "the graph")
    has_loops = weights.diagonal().any()
    if has_loops or not weights.has_canonical_format or not weights.data.all():
        # Two format conversions sort the indices faster than sort_indices does.
        weights = weights.copy() if weights.has_sorted_indices else weights.tocsc().tocsr()
        if has_loops:
            weights.data[compute_row_indices(weights) == weights.indices] = 0
        weights.sum_duplicates()
        weights.eliminate_zeros()
    return weights


def _rescale_weights(weights: Sparse) -> tuple[Sparse, float]:
    """Return weights whose squares neither overflow nor underflow, and the divisor applied."""
    if not weights.nnz:
        return weights, 1.0
    smallest, largest = _find_magnitude_range(weights.data)
    if smallest >= 1e-100 * largest and 1e-20 < largest < 1e20:
        return weights, 1.0
    scaled = np.copysign(np.maximum(abs(weights.data) / largest, 1e-100), weights.data)
    return with_data(weights, scaled), largest


def _classify_direction(weights: Sparse, parts: Parts) -> Direction:
    largest, differences = max(weights.data.max(), -weights.data.min()), parts.skew.data
    if 2 * differences.max() <= SYMMETRY_TOLERANCE * largest:
        return "none"
    # Distance is symmetric, so neighbours that choose each other do so with equal weights.
    if is_knn_graph(weights, parts.means):
        is_reciprocated = abs(differences) != abs(parts.means.data)
        if 2 * differences[is_reciprocated].max(initial=0) <= 1e-6 * largest:
            return "neighbours"
    return "ignored"


def _apply_soft_cap(values: Array, cap: float) -> Array:
    """Return ``values`` unchanged up to a magnitude of ``cap``, and logarithmic beyond it."""
    ratios = np.maximum(abs(values) / cap, 1)
    capped: Array = values * ((1 + np.log(ratios)) / ratios)
    return capped


def _find_weight_cap(weights: Sparse) -> float | None:
    """Return the cap that makes a heavy tail of weights no heavier than an exponential one.

    Otherwise a few edges would determine both the eigenvectors and the likelihood. The effective
    number of edges, sum(w)^2 / sum(w^2), is half their number for exponential weights.
    """
    sample = abs(weights.data[:: 1 + weights.nnz // _WEIGHT_SAMPLE_SIZE])
    if not len(sample) or 2 * sample.sum() ** 2 >= len(sample) * (sample @ sample):
        return None
    for cap in np.geomspace(sample.max(), np.median(sample), 20):
        capped = _apply_soft_cap(sample, cap)
        if 2 * capped.sum() ** 2 >= len(sample) * (capped @ capped):
            break
    return float(cap)


@kernel
def _find_magnitude_range(values: Array) -> tuple[float, float]:
    smallest, largest = np.inf, 0.0
    for index in range(len(values)):
        smallest, largest = min(smallest, abs(values[index])), max(largest, abs(values[index]))
    return smallest, largest


@kernel
def _merge_rows(
    indptr: Array, indices: Array, data: Array, other_indptr: Array, other_indices: Array,
    other_data: Array, new_indices: Array, means: Array, differences: Array,
) -> Array:  # fmt: skip
    """Write half the sum and half the difference of two CSR matrices, and return their indptr."""
    node_count, count, new_indptr = len(indptr) - 1, 0, np.zeros(len(indptr), np.int32)
    for node in range(node_count):
        entry, other_entry = indptr[node], other_indptr[node]
        end, other_end = indptr[node + 1], other_indptr[node + 1]
        while entry < end or other_entry < other_end:
            column = indices[entry] if entry < end else node_count
            other_column = other_indices[other_entry] if other_entry < other_end else node_count
            # Multiplying by the comparisons avoids branches, which are unpredictable here.
            value = data[min(entry, len(data) - 1)] * (column <= other_column)
            other = other_data[min(other_entry, len(other_data) - 1)] * (other_column <= column)
            means[count], differences[count] = (value + other) / 2, (value - other) / 2
            new_indices[count], count = min(column, other_column), count + 1
            entry += column <= other_column
            other_entry += other_column <= column
        new_indptr[node + 1] = count
    return new_indptr
