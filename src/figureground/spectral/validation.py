"""Validation of input graphs for finiteness and symmetry, which also yields their row sums."""

from typing import Any, NamedTuple

import numpy as np

from figureground.runtime.arrays import Array, make_non_finite_error
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.grid import GridGraph, compute_row_sums
from figureground.spectral.matrices import Graph, Sparse, to_square_csr

#: Asymmetry below this fraction of the largest weight is treated as rounding error.
SYMMETRY_TOLERANCE = 1e-6


class ValidatedGraph(NamedTuple):
    graph: Sparse | GridGraph
    degree: Array  #: row sums of the magnitudes
    repulsion: Array  #: row sums of the magnitudes of the negative entries; zero if complex


def require_finite_entries(matrix: Sparse, name: str) -> None:
    """Raise ``ValueError`` with the position of the first NaN or infinite entry."""
    if not np.isfinite(matrix.data).all():
        entry = int(np.argmin(np.isfinite(matrix.data)))
        raise make_non_finite_error(name, matrix.data[entry], _locate_entry(matrix, entry))


def validate_matrix(graph: Graph, name: str, skew: bool = False) -> Sparse:
    """Validate ``graph`` and return it as CSR, even if it is a ``GridGraph``."""
    return to_square_csr(validate_graph(graph, name, skew).graph, name, skew)


def validate_graph(graph: Graph, name: str, skew: bool = False) -> ValidatedGraph:
    """Require a finite Hermitian graph or, if ``skew``, a finite real skew-symmetric one."""
    if isinstance(graph, GridGraph):
        stencil = graph.build_stencil(skew)
        result = ValidatedGraph(graph, *compute_row_sums(stencil))
        # Duplicate offsets must be summed and an overflow reported; the CSR path does both.
        if np.diff(stencil.flat_offsets).all() and np.isfinite(result.degree).all():
            return result
    matrix = to_square_csr(graph, name, skew)
    is_complex = matrix.dtype.kind == "c"
    if skew and is_complex:
        raise ValueError(f"{name} must be real and skew-symmetric; got dtype {matrix.dtype}")
    result, has_exact_symmetry = _scan_matrix(matrix, skew)
    if not np.isfinite(result.degree).all():
        require_finite_entries(matrix, name)
        raise ValueError(f"the row sums of {name} overflow float64; divide {name} by a constant")
    if not has_exact_symmetry:
        return _scan_matrix(_enforce_symmetry(matrix, name, skew), skew)[0]
    if (is_complex or result.repulsion.any()) and not matrix.has_canonical_format:
        # Duplicate entries of opposite signs must cancel before magnitudes are taken.
        matrix = matrix.copy()
        matrix.sum_duplicates()
        return _scan_matrix(matrix, skew)[0]
    return result


def is_symmetric(matrix: Sparse) -> bool:
    """Test for exact Hermitian symmetry without forming the transpose."""
    return _scan_matrix(matrix, False)[1]


def _scan_matrix(matrix: Sparse, skew: bool) -> tuple[ValidatedGraph, bool]:
    """Return the row sums, and whether ``matrix`` is exactly Hermitian (or skew-symmetric)."""
    node_count = matrix.shape[0]
    degree, negative_sums = np.empty(node_count), np.empty(node_count)
    checksums = map_row_ranges(
        _scan_rows, node_count, matrix.nnz, matrix.indptr.view(np.uint32), matrix.indices,
        matrix.data, skew, degree, negative_sums,
    )  # fmt: skip
    repulsion = np.zeros(node_count) if matrix.dtype.kind == "c" else negative_sums
    return ValidatedGraph(matrix, degree, repulsion), sum(checksums) % 2**64 == 0


@kernel
def _hash_float(value: float) -> Any:
    """Return an int64 hash with hash(-value) == -hash(value)."""
    bits = np.float64(abs(value)).view(np.int64)
    bits ^= bits >> 32  # round numbers have trailing zero bits, which would weaken the checksum
    return -bits if value < 0 else bits


@kernel
def _scan_rows(
    start: int, stop: int, indptr: Array, indices: Array, data: Array, skew: bool,
    degree: Array, negative_sums: Array,
) -> int:  # fmt: skip
    """Write the row sums, and return the sum of +-hash(j, k) * hash(W[j, k]), modulo 2^64.

    The signs make transposed entries cancel exactly, which tests symmetry in one streaming pass.
    A transpose would cost as much as the whole solve.
    """
    checksum = 0
    for row in range(start, stop):
        magnitude_sum, negative_sum = 0.0, 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            weight, column = data[entry], np.int64(indices[entry])
            magnitude_sum += abs(weight)
            negative_sum += -weight.real if weight.real < 0 else 0.0
            mixed = row * 0x1E3779B97F4A7C15 ^ column * 0x1E3779B97F4A7C15
            even_hash = (mixed ^ mixed >> 29) | 1  # without the shift it is linear along row 0
            odd_hash = even_hash if column > row else (-even_hash if column < row else 0)
            checksum += _hash_float(weight.real) * (even_hash if skew else odd_hash)
            checksum += _hash_float(weight.imag) * (even_hash + 2)
        degree[row], negative_sums[row] = magnitude_sum, negative_sum
    return checksum


def _enforce_symmetry(matrix: Sparse, name: str, skew: bool) -> Sparse:
    """Average ``matrix`` with its transpose; raise if they differ beyond ``SYMMETRY_TOLERANCE``."""
    transpose = (-matrix if skew else matrix.conj()).T.tocsr()
    difference = matrix - transpose
    if difference.nnz and abs(difference.data).max() > SYMMETRY_TOLERANCE * abs(matrix.data).max():
        row, column = _locate_entry(difference, int(abs(difference.data).argmax()))
        symmetry = "Hermitian" if matrix.dtype.kind == "c" else "skew-" * skew + "symmetric"
        remedy = "pass R - R.T" if skew else "for a directed W, pass W + W.T with order=W - W.T"
        raise ValueError(
            f"{name} is not {symmetry}: [{row}, {column}] is {matrix[row, column]:.7g} "
            f"but [{column}, {row}] is {matrix[column, row]:.7g}; {remedy}"
        )
    return to_square_csr(matrix / 2 + transpose / 2, name)


def _locate_entry(matrix: Sparse, entry: int) -> tuple[int, int]:
    """Return the row and column of ``matrix.data[entry]``."""
    return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])
