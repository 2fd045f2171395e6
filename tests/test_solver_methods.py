"""Method selection and fallback, the forest and local methods, and hardware independence."""

import numpy as np
import pytest
from helpers import build_dense_pencil
from scipy import sparse
from solver_checks import (
    build_photo_weights,
    check_embedding,
    for_iterative_methods,
    sample_order,
)

import figureground as fg
from benchmarks.networks import generate_communities
from benchmarks.problems import build_photo_graph, build_sparse_order, generate_tree
from figureground.runtime.cores import limit_threads
from figureground.spectral.pencil import build_pencil
from figureground.spectral.solver import level
from figureground.spectral.solver.forest import ForestElimination


def test_default_method_depends_on_the_graph(photo):
    grid = build_photo_graph(photo, 2)
    for expected, arguments in {
        "dense": (build_photo_weights(photo)[:50, :50], 4),
        "filter": (generate_communities(3000, 4, 30_000, 0.8)[0], 4),
        "multigrid": (grid, 4),
        "forest": (generate_tree(3000), 4),
        "local": (grid, 2, build_sparse_order(grid, 1)),
    }.items():
        result = fg.embed(*arguments)
        assert result.method == expected
        assert (result.steps == 0) == (expected == "dense")


def test_slow_filter_falls_back_to_multigrid():
    """The filter would need thousands of matvecs on a ladder."""
    ladder = fg.GridGraph(np.ones((2, 3000, 2)), [(0, 1), (1, 0)])
    result = fg.embed(ladder, 2)
    assert result.method == "multigrid"
    assert 1 - result.values[1] == pytest.approx(2 / 3 * (1 - np.cos(np.pi / 3000)), rel=1e-2)


@pytest.mark.parametrize("method", ["filter", "local"])
def test_non_convergence_raises(method):
    upper = sparse.eye_array(20_000, k=1)
    with pytest.raises(fg.ConvergenceError, match=f"with method '{method}'; try a larger tol"):
        fg.embed(upper + upper.T, 2, method=method)


@pytest.mark.parametrize("phase_scale", [0, 1j])
@pytest.mark.parametrize("extra_edge_count", [0, 12])
def test_forest_elimination_is_exact(extra_edge_count, phase_scale):
    rng = np.random.default_rng(0)
    trees = [generate_tree(60), generate_tree(2), [[1]], generate_tree(30)]
    directed = sparse.triu(sparse.block_diag(trees)).toarray()
    directed[tuple(rng.integers(len(directed), size=(2, extra_edge_count)))] = -1
    directed[5, 5] = 0.3
    permutation = rng.permutation(len(directed))
    directed = directed[permutation][:, permutation]
    directed = directed * np.exp(phase_scale * rng.normal(size=directed.shape))
    weights = directed + directed.conj().T
    matrix, degree = build_dense_pencil([weights])
    pencil, block = build_pencil(sparse.csr_array(weights)), directed[:, :8] + 1
    scale, shift = 0.5, -1.01
    expected = np.linalg.solve(scale * (np.diag((1 - shift) * degree) - matrix), block)
    operator = level.Level(pencil, block.dtype, 8, scale)
    ForestElimination(pencil).factorise_shifted(operator, shift)(block)
    np.testing.assert_allclose(block, expected, 1e-9)


#: For each tree shape, a function from the child indices to their parents.
PARENT_FUNCTIONS = {
    "random": lambda children, rng: rng.integers(children),
    "binary": lambda children, rng: (children - 1) // 2,
    "star": lambda children, rng: 0 * children,
    "hubs": lambda children, rng: rng.integers(np.minimum(children, 6)),
    "broom": lambda children, rng: np.minimum(children - 1, 15),
    "deep": lambda children, rng: np.maximum(children - rng.integers(1, 20, len(children)), 0),
}


@pytest.mark.parametrize("vector_count", [5, 16])
@pytest.mark.parametrize("extra_edge_count", [0, 4])
@pytest.mark.parametrize("shape", PARENT_FUNCTIONS)
def test_forest_method_on_every_tree_shape(shape, extra_edge_count, vector_count):
    """Sibling leaves repeat an eigenvalue hundreds of times, which can mask those close to it."""
    rng, children = np.random.default_rng(0), np.arange(1, 600)
    directed = np.zeros((600, 600))
    directed[children, PARENT_FUNCTIONS[shape](children, rng)] = 1
    directed[tuple(rng.integers(600, size=(2, extra_edge_count)))] = 1
    # Without ``method``, the fallback would conceal a failure to converge.
    check_embedding([sparse.csr_array(directed + directed.T)], vector_count, method="forest")


@pytest.mark.parametrize(("vector_count", "tol"), [(1, 2e-3), (4, 2e-3), (2, 1e-4)])
@pytest.mark.parametrize("cause", ["order", "repulsion"])
def test_local_method_on_localised_eigenvectors(cause, vector_count, tol):
    maps = np.random.default_rng(0).uniform(0.1, 1, (2, 800, 2))
    weights = fg.GridGraph(maps, [(0, 1), (1, 0)]).to_sparse()
    order = sample_order(weights, 0.004, 12)
    if cause == "repulsion":
        weights, order = weights - abs(order), None
    result = check_embedding([weights], vector_count, order, tol=tol, method="local")
    assert np.count_nonzero(result.vectors[:, 0]) < 800


@pytest.mark.parametrize("span_length", [4, 24])
def test_kernels_work_with_any_simd_width(photo, monkeypatch, span_length):
    """Run the code for CPUs with few and with many registers, regardless of the host CPU."""
    monkeypatch.setattr(level, "choose_span", lambda *_: (0,) * span_length)
    weights = build_photo_weights(photo)
    result = check_embedding([weights], 16, sample_order(weights, 0.03, 0.1))
    assert result.method != "dense"


@for_iterative_methods
def test_result_is_independent_of_the_thread_count(photo, method):
    graph = build_photo_graph(photo[::2], 3)
    vector_count = 16 if method == "multigrid" else 2
    with limit_threads(1):
        expected = fg.embed(graph, vector_count, tol=0.05, method=method)
    with limit_threads(3):
        actual = fg.embed(graph, vector_count, tol=0.05, method=method)
    np.testing.assert_array_equal(actual.vectors, expected.vectors)
