"""Conversion of input graphs to one CSR format."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from figureground.runtime.arrays import Array, validate_numeric_array
from figureground.spectral.grid import GridGraph

#: A dense matrix, any SciPy sparse matrix, or a ``GridGraph``.
type Graph = Any
type Sparse = csr_array[Any, tuple[int, int]]


def to_square_csr(graph: Graph, name: str, skew: bool = False) -> Sparse:
    """Convert ``graph`` to float64 or complex128 CSR, which may share memory with the input.

    ``name`` is used in error messages. ``skew`` applies only to a ``GridGraph``.
    """
    if isinstance(graph, GridGraph):
        return graph.to_sparse(skew)
    matrix: Any = graph if issparse(graph) else validate_numeric_array(graph, name, "biufc")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix; got shape {matrix.shape}")
    if matrix.shape[0] == 0:
        raise ValueError(f"{name} is empty: its shape is {matrix.shape}")
    matrix = matrix.astype(complex if matrix.dtype.kind == "c" else float, copy=False)
    csr = matrix.tocsr() if issparse(matrix) else _convert_dense(matrix)
    if csr.nnz >= 2**31:
        raise ValueError(f"{name} has {csr.nnz:,} entries; the limit is {2**31 - 1:,}")
    index_arrays = (array.astype(np.int32, copy=False) for array in (csr.indices, csr.indptr))
    arrays = tuple(np.ascontiguousarray(array) for array in (csr.data, *index_arrays))
    return csr_array(arrays, shape=csr.shape)


def _convert_dense(matrix: Array) -> Sparse:
    """Convert to CSR directly, which is several times faster than SciPy's path through COO."""
    is_nonzero = matrix != 0
    columns = np.broadcast_to(np.arange(len(matrix), dtype=np.int32), matrix.shape)
    indptr = np.concatenate([[0], np.count_nonzero(is_nonzero, axis=1).cumsum()])
    return csr_array((matrix[is_nonzero], columns[is_nonzero], indptr), shape=matrix.shape)


def with_data(matrix: Sparse, data: Array) -> Sparse:
    """Return a matrix with the sparsity pattern of ``matrix`` and the entries ``data``."""
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def compute_row_indices(matrix: Sparse) -> Array:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
