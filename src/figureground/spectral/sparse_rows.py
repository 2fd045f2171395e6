"""The sparse format in which kernels read a graph, whether it came from a matrix or a grid."""

from typing import Any, NamedTuple, Self

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel


class SparseRows(NamedTuple):
    """A CSR variant whose rows may share a column pattern, which halves a grid's memory traffic.

    Indices are unsigned, so that numba omits the check for negative indices.
    """

    begin: Array  #: the first index of each row in ``weights``
    end: Array  #: one past the last index of each row in ``weights``
    weights: Array
    columns: Array
    #: For a grid: each row's first index in ``columns``, which are then relative to the row index,
    #: modulo 2^32. None for a matrix.
    pattern_starts: Array | None = None

    @classmethod
    def from_csr(cls, matrix: Any) -> Self:
        """Return a view of a CSR matrix."""
        indptr, indices = (
            array.astype(np.int32, copy=False).view(np.uint32)
            for array in (matrix.indptr, matrix.indices)
        )
        return cls(indptr[:-1], indptr[1:], matrix.data, indices)


@kernel
def get_row_range(rows: SparseRows, row: Any) -> tuple[Any, Any, Any]:
    """Return the begin and end of a row's entries, and the cursor that ``get_entry`` needs."""
    begin, end = np.uint64(rows.begin[np.uint64(row)]), np.uint64(rows.end[np.uint64(row)])
    return begin, end, _make_cursor(rows.pattern_starts, np.uint64(row), begin)


@kernel
def _make_cursor(pattern_starts: Array | None, row: Any, begin: Any) -> Any:
    if pattern_starts is None:  # resolved at compile time, so matrices have no overhead
        return np.uint64(0), np.uint64(0)
    return pattern_starts[row] - begin, row


@kernel
def get_entry(rows: SparseRows, cursor: Any, entry: Any) -> tuple[Any, Any]:
    """Return the column and the weight of an entry."""
    index_offset, column_offset = cursor
    return np.uint32(column_offset + rows.columns[entry + index_offset]), rows.weights[entry]


@kernel
def compute_magnitude(value: complex) -> float:
    """Return ``abs(value)``, in a form that vectorises and cannot overflow."""
    large, small = max(abs(value.real), abs(value.imag)), min(abs(value.real), abs(value.imag))
    norm: float = abs(value.real) if value.imag == 0 else large * np.sqrt(1 + (small / large) ** 2)
    return norm
