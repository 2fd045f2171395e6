"""The dense method for small pencils, by LAPACK."""

import numpy as np
from scipy.linalg import eigh

from figureground.runtime.arrays import Array
from figureground.spectral.pencil import Pencil


def solve_dense(pencil: Pencil, vector_count: int) -> tuple[Array, Array, Array]:
    """Return the ``vector_count`` smallest gaps, their vectors and their residual norms."""
    laplacian = _build_normalized_laplacian(pencil)
    gaps = np.empty(0)
    if 4 * vector_count < len(laplacian):
        gaps, vectors = eigh(laplacian, subset_by_index=(0, vector_count - 1), check_finite=False)
    if len(gaps) < vector_count:  # bisection can also return too few at a repeated eigenvalue
        gaps, vectors = np.linalg.eigh(laplacian)
    gaps, vectors = gaps[:vector_count], vectors[:, :vector_count]
    residuals = np.linalg.norm(laplacian @ vectors - vectors * gaps, axis=0)
    return gaps, vectors / np.sqrt(pencil.degree)[:, None], residuals


def _build_normalized_laplacian(pencil: Pencil) -> Array:
    """Return I - D^(-1/2) (N + W) D^(-1/2), whose eigenvalues are the gaps."""
    sqrt_degree = np.sqrt(pencil.degree)
    laplacian: Array = pencil.weights.toarray() / sqrt_degree / -sqrt_degree[:, None]
    laplacian[np.diag_indices_from(laplacian)] += 1 - pencil.repulsion / pencil.degree
    return laplacian
