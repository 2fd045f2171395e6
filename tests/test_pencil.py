"""The eigenproblem that ``embed`` defines, its input formats and its argument validation."""

import numpy as np
import pytest
from helpers import build_dense_pencil, compute_reference_eigenvalues
from scipy import sparse
from solver_checks import build_photo_weights, check_embedding, for_iterative_methods

import figureground as fg
from figureground.papers.scenes import five_nodes


def test_five_node_example_from_the_paper():
    attraction, order = five_nodes()
    result = fg.embed(attraction, 5, order)
    expected = [1.582055, 0.834473, 0.447737, -0.077778, -0.453155]
    np.testing.assert_allclose(result.values, expected, atol=1e-6)
    phases = np.angle(result.vectors[:, 0] / result.vectors[-1, 0], deg=True)
    np.testing.assert_allclose(phases, [90, 90, 90, 0, 0], atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_small_random_pencils_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    shape = (3, *[rng.integers(4, 60)] * 2)
    first, second, third = rng.normal(size=shape) * (rng.random(shape) < 0.6)
    symmetric, skew = second + second.T, third - third.T
    graphs = [
        first + first.T + np.eye(len(first)),
        abs(symmetric) if seed % 2 else symmetric + 1j * skew,
    ]
    order, angle = [(None, None), (skew, None), (skew, 0.4)][seed % 3]
    check_embedding(graphs, 3, order, angle, tol=1e-8)


def test_repulsion_is_computed_for_each_graph_separately():
    attraction, repulsion = np.array([[0, 2, 1], [2, 0, 1], [1, 1, 0]]), np.zeros((3, 3))
    repulsion[0, 1] = repulsion[1, 0] = -1
    separate, summed = fg.embed([attraction, repulsion], 3), fg.embed(attraction + repulsion, 3)
    np.testing.assert_allclose(separate.values, [0.809017, 0, -0.309017], atol=1e-6)
    np.testing.assert_allclose(summed.values, [1, -0.5, -0.5], atol=1e-9)


def test_duplicate_entries_are_summed_before_repulsion_is_computed():
    weights = sparse.csr_array(([3.0, -1, 3, -1], [1, 1, 0, 0], [0, 2, 4]))
    np.testing.assert_allclose(fg.embed(weights, 2).values, [1, -1])
    assert weights.nnz == 4


def test_duplicate_grid_offsets_are_summed_before_repulsion_is_computed():
    """With a weight of 3 - 1 the graph is bipartite, so its last eigenvalue is -1."""
    graph = fg.GridGraph(np.array([[3.0], [-1]]) * np.ones(30), [(1,), (-1,)])
    np.testing.assert_allclose(fg.embed(graph, 30).values[[0, -1]], [1, -1])


@for_iterative_methods
@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize(("has_order", "angle"), [(False, None), (True, None), (True, 0.3)])
@pytest.mark.parametrize("shape", [(400,), (2, 230), (19, 23), (6, 8, 9)])
def test_grid_graphs_have_the_eigenvalues_of_their_matrices(shape, has_order, angle, dtype, method):
    rng, axes = np.random.default_rng(0), np.eye(len(shape), dtype=int)

    def generate_grid(offsets, min_weight):
        weights = rng.uniform(min_weight, 1, (len(offsets), *shape))
        return fg.GridGraph(weights.astype(dtype), offsets)

    graphs = [
        generate_grid(axes, 0),
        generate_grid([-axes[-1], axes.sum(0) * 3, axes[0] * 999], -0.1),
    ]
    order = generate_grid([-2 * axes[-1], axes[0]], -1) if has_order else None
    matrices = [graph.to_sparse() for graph in graphs]
    pencil = build_dense_pencil(matrices, order and order.to_sparse(skew=True), angle)
    actual = fg.embed(graphs, 4, order, angle, method=method).values
    np.testing.assert_allclose(
        1 - actual, 1 - compute_reference_eigenvalues(*pencil)[:4], 2e-3, 1e-9
    )


def test_every_matrix_format_gives_the_same_result_and_is_not_modified(photo):
    csr = sparse.csr_array(np.ceil(build_photo_weights(photo).toarray() * 9))
    int64_indexed = sparse.csr_array(
        (csr.data, csr.indices.astype(np.int64), csr.indptr.astype(np.int64))
    )
    expected = fg.embed(csr, 4).vectors
    matrices = [csr.tocsc(), csr.tocoo(), sparse.csr_matrix(csr), csr.astype(int), csr.toarray()]
    for matrix in [int64_indexed, *matrices]:
        original = matrix.copy()
        np.testing.assert_array_equal(fg.embed(matrix, 4).vectors, expected)
        assert abs(matrix - original).max() == 0


def test_asymmetry_from_rounding_is_accepted():
    assert fg.embed([[0, 0.1 + 0.2], [0.3, 0]], 2).values == pytest.approx([1, -1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.triu(np.ones((3, 3))), 1), r"weights is not symmetric: \[0, 1\] is 1"),
        ((np.roll(np.eye(3), 1, 0), 1), "not symmetric"),
        ((np.ones((2, 2)) * 1j, 1), "not Hermitian"),
        ((np.ones((3, 3)), 1, np.ones((3, 3))), "order is not skew-symmetric"),
        ((np.ones((2, 2)), 1, 1j * np.ones((2, 2))), "order must be real"),
        ((np.ones((3, 3)), 1, np.zeros((2, 2))), r"same shape.*order is \(2, 2\)"),
        (([np.ones((3, 3)), np.ones((2, 2))], 1), r"same shape.*weights\[1\] is \(2, 2\)"),
        ((np.ones((2, 3)), 1), r"square matrix; got shape \(2, 3\)"),
        ((np.diag([1, np.nan]), 1), r"NaN at \(1, 1\)"),
        ((np.diag([np.inf, 1]), 1), r"infinite value at \(0, 0\)"),
        ((np.full((2, 2), 1e308), 1), "row sums of weights overflow"),
        ((np.empty((0, 0)), 1), "empty"),
        ((np.diag([1, 1, 0]), 3), "n_vectors must be at most 2.*got 3"),
        ((np.eye(2), 0), "n_vectors"),
        ((np.eye(2), 1, None, 0.3), "angle=0.3 requires order"),
        ((np.eye(2), 1, np.zeros((2, 2)), np.nan), "angle must be a finite"),
        ((np.eye(2), 1, None, None, 0), "tol must be between 0 and 1"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        fg.embed(*arguments)


def test_unknown_method_is_rejected():
    with pytest.raises(ValueError, match="method must be one of 'dense'"):
        fg.embed(np.eye(2), 1, method="arpack")
