"""A check of ``embed`` against LAPACK, and the inputs that the solver's tests share."""

import numpy as np
import pytest
from helpers import build_dense_pencil, compute_reference_eigenvalues
from scipy import sparse

import figureground as fg
from benchmarks.problems import build_photo_graph

#: LAPACK can check only small graphs, for which the default would always start with the filter.
for_iterative_methods = pytest.mark.parametrize("method", ["filter", "multigrid"])


def check_embedding(
    graphs, vector_count, order=None, angle=None, tol=2e-3, residual_atol=2e-5, method=None
):
    """Assert that ``embed`` returns accurate values, D-orthonormal vectors and true residuals."""
    result = fg.embed(graphs, vector_count, order, angle, tol, method=method)
    matrix, degree = build_dense_pencil(graphs, order, angle)
    if method is not None and len(degree) > 50:  # the smallest pencils always go to LAPACK
        np.testing.assert_equal(result.method, method)
    expected = compute_reference_eigenvalues(matrix, degree)[:vector_count]
    np.testing.assert_allclose(1 - result.values, 1 - expected, tol, min(1e-9, 1e-4 * tol))
    weighted = degree[:, None] * result.vectors
    np.testing.assert_allclose(result.vectors.conj().T @ weighted, np.eye(vector_count), atol=2e-5)
    residual = (matrix @ result.vectors - weighted * result.values)[degree > 0]
    residual_norms = np.linalg.norm(residual / np.sqrt(degree[degree > 0, None]), axis=0)
    np.testing.assert_allclose(result.residuals, residual_norms, atol=residual_atol)
    np.testing.assert_array_equal(result.vectors[degree == 0], 0)
    return result


def build_photo_weights(photo):
    """Return the sparse pixel graph of a 24 x 30 thumbnail of the ``photo`` fixture."""
    return build_photo_graph(photo[::5, ::6], 2).to_sparse()


def sample_upper_edges(weights, fraction, seed=1):
    """Return a matrix with 1 at a random ``fraction`` of the edges in the upper triangle."""
    upper = sparse.triu(weights).tocsr()
    upper.data = (np.random.default_rng(seed).random(upper.nnz) < fraction).astype(float)
    upper.eliminate_zeros()
    return upper


def sample_order(weights, fraction, strength, seed=1):
    """Return a skew-symmetric order of ``strength`` on a random ``fraction`` of the edges."""
    upper = strength * sample_upper_edges(weights, fraction, seed)
    return upper - upper.T
