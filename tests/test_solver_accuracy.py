"""The documented error bound of ``embed``, against LAPACK and closed-form spectra."""

import numpy as np
import pytest
from helpers import build_dense_pencil, compute_reference_eigenvalues
from scipy import sparse
from solver_checks import (
    build_photo_weights,
    check_embedding,
    for_iterative_methods,
    sample_order,
    sample_upper_edges,
)

import figureground as fg
from benchmarks.gallery import generate_case
from benchmarks.networks import generate_communities


@for_iterative_methods
@pytest.mark.parametrize(("vector_count", "tol"), [(4, 2e-3), (16, 2e-3), (30, 2e-3), (4, 1e-8)])
@pytest.mark.parametrize("negative_fraction", [0, 0.01, 0.5])
def test_signed_grids(photo, negative_fraction, vector_count, tol, method):
    weights = build_photo_weights(photo)
    negated = sample_upper_edges(weights, negative_fraction, seed=0) * weights
    check_embedding([weights - 2 * (negated + negated.T)], vector_count, tol=tol, method=method)


@for_iterative_methods
@pytest.mark.parametrize("tol", [2e-3, 1e-8])
@pytest.mark.parametrize("angle", [None, np.pi / 8])
@pytest.mark.parametrize("strength", [0.01, 5])
def test_ordered_grids(photo, strength, angle, tol, method):
    weights = build_photo_weights(photo)
    check_embedding([weights], 3, sample_order(weights, 0.03, strength), angle, tol, method=method)


SPECIAL_GRAPHS = {
    "cliques": sparse.block_diag([sparse.csr_array(np.ones((60, 60)))] * 6),
    "pairs": sparse.block_diag([sparse.csr_array(1 - np.eye(2))] * 300),
    "isolated nodes": sparse.block_diag([np.ones((300, 300)), sparse.csr_array((40, 40))]),
    "self-loops": sparse.eye_array(400),
    "path": sparse.eye_array(700, k=1) + sparse.eye_array(700, k=-1),
    "star": np.add.outer(*[np.eye(500)[0]] * 2),
    "complete": 1 - 0.01 * np.add.outer(*[np.sin(np.arange(50))] * 2),
    "sparse": generate_communities(800, 4, 900, 0.9)[0],
    "power law": generate_communities(800, 4, 6000, 0.7, tail=0.6)[0],
}


@for_iterative_methods
@pytest.mark.parametrize("vector_count", [5, 16])
@pytest.mark.parametrize("name", SPECIAL_GRAPHS)
def test_special_graphs(name, vector_count, method):
    check_embedding([SPECIAL_GRAPHS[name]], vector_count, method=method)


@pytest.mark.parametrize("length", [4, 150])
def test_identical_directed_components_repeat_an_eigenvalue(length):
    upper = sparse.block_diag([sparse.eye_array(length, k=1)] * 2)
    values = check_embedding([upper + upper.T], 2, upper - upper.T, tol=1e-8).values
    assert values[0] == pytest.approx(values[1], abs=1e-8)


@for_iterative_methods
def test_ordered_pairs_attached_by_weak_edges(method):
    """Each such pair is nearly an eigenvector, but not one that is constant on the pair."""
    maps = np.random.default_rng(0).random((3, 9, 9, 9)) ** 18
    weights = fg.GridGraph(maps, np.eye(3)).to_sparse()
    check_embedding([weights], 3, sample_order(weights, 0.02, 30, seed=0), 0.4, method=method)


@pytest.mark.parametrize("seed", range(10))
def test_multigrid_omits_no_clique_with_a_few_ordered_edges(seed):
    """The leading eigenvalues are those of the cliques, one each."""
    rng, shape = np.random.default_rng(seed), (50, 40, 40)
    upper = np.triu(10 ** rng.uniform(-1, 0, shape), 1)
    upper_order = 0.1 * upper * (rng.random(shape) < 0.01)
    weights, orders = upper + upper.mT, upper_order - upper_order.mT
    expected = sorted(
        compute_reference_eigenvalues(*build_dense_pencil([block], order, 0.5))[0]
        for block, order in zip(weights, orders, strict=True)
    )[:-17:-1]
    graph, order = (sparse.block_diag([*map(sparse.coo_array, x)]) for x in (weights, orders))
    actual = fg.embed(graph, 16, order, 0.5, method="multigrid").values
    np.testing.assert_allclose(1 - actual, np.subtract(1, expected), 2e-3, 1e-9)


@for_iterative_methods
@pytest.mark.parametrize("separation_in_tols", [3, 10, 30])
def test_one_eigenvalue_just_above_a_large_cluster(separation_in_tols, method):
    """Two nodes with an edge of weight 1 and order r have the eigenvalue sqrt(1 + r^2)."""
    values = np.full(10_000, 1.5)
    values[1234] += separation_in_tols * 2e-3 * 0.5
    edge = np.eye(2, k=1)
    weights = sparse.kron(sparse.eye_array(len(values)), edge + edge.T)
    order = sparse.kron(sparse.diags_array(np.sqrt(values**2 - 1)), edge - edge.T)
    result = fg.embed(weights, 2, order, method=method)
    np.testing.assert_allclose(result.values - 1, [values.max() - 1, 0.5], 2e-3)


#: Gallery pencils on which a weaker stopping criterion exceeds the bound, each for another reason.
REGRESSION_SEEDS = [125, 245, 270, 342, 605, 686, 834, 1022, 1194, 1394, 2421, 2542, 2732, 2758]
REGRESSION_SEEDS += [2847, 2862, 2938, 2998, 3421, 5590, 9323, 10671, 10876, 14510, 16830]
#: Pencils whose gaps are too clustered for a method without its fallback. Only these may raise.
MULTIGRID_FAILURES = {33, 834, 1194, 10671}
FILTER_FAILURES = {3, 9, 15, 29, 39, 45, 342, 2421, 2542, 2847, 2862, 2998, 9323, 10876}
FILTER_FAILURES |= {14510, 16830}
NON_CONVERGENT_SEEDS = {
    None: set(),
    "shift_invert": set(),
    "filter": FILTER_FAILURES | MULTIGRID_FAILURES,
    "multigrid": MULTIGRID_FAILURES,
}


@pytest.mark.parametrize("seed", [*range(48), *REGRESSION_SEEDS])
def test_ill_conditioned_pencils_converge_within_the_bound(seed):
    case = generate_case(seed)
    pencil = build_dense_pencil([case.weights], case.order, case.angle)
    expected = compute_reference_eigenvalues(*pencil)[: case.vector_count]
    for method, non_convergent_seeds in NON_CONVERGENT_SEEDS.items():
        try:
            actual = case.run_embed(method).values
        except fg.ConvergenceError:
            assert seed in non_convergent_seeds, f"method={method!r} did not converge: {case.name}"
        else:
            assert case.compute_error_ratio(actual, expected) <= 1, f"{method=}: {case.name}"
