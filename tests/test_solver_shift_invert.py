"""The last fallback: inertia counts, the memory limit, and pencils that need the fallback."""

import numpy as np
import pytest
from scipy import linalg, sparse
from solver_checks import check_embedding

import figureground as fg
from benchmarks.gallery import LARGE_NODE_RANGE, generate_case
from figureground.spectral.pencil import build_pencil
from figureground.spectral.solver import methods
from figureground.spectral.solver.inertia import ShiftedSystem, count_factor_entries


def build_signed_chain(node_count, seed):
    """Return a path with two negative edges, whose weights span four decades."""
    rng = np.random.default_rng(seed)
    weights = 10 ** rng.uniform(-4, 0, node_count - 1)
    weights[rng.choice(node_count - 1, 2, replace=False)] *= -1
    return sparse.diags_array([weights, weights], offsets=[-1, 1], format="csr")


def assert_chain_eigenvalues(chain, result):
    degree, weights = abs(chain).sum(axis=1), chain.diagonal(1)
    diagonal = (degree - chain.sum(axis=1)) / 2 / degree
    off_diagonal = weights / np.sqrt(degree[1:] * degree[:-1])
    indices = len(degree) - len(result.values), len(degree) - 1
    expected = linalg.eigvalsh_tridiagonal(diagonal, off_diagonal, "i", indices)[::-1]
    np.testing.assert_allclose(1 - result.values, 1 - expected, 2e-3, 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_negative_gaps_below_a_cluster_near_zero(seed):
    chain = build_signed_chain(5000, seed)
    result = fg.embed(chain, 6)
    assert result.method == "shift_invert"
    assert_chain_eigenvalues(chain, result)


@pytest.mark.parametrize("seed", range(3))
def test_multigrid_replaces_factors_above_the_memory_limit(monkeypatch, seed):
    monkeypatch.setattr(methods, "MAX_FACTOR_BYTES", 1000)
    chain = build_signed_chain(2000, seed)
    result = fg.embed(chain, 6)
    assert result.method == "multigrid"
    assert_chain_eigenvalues(chain, result)


def test_large_expander_is_refused_before_it_is_ordered():
    endpoints = np.random.default_rng(0).integers(100_000, size=(2, 400_000))
    directed = sparse.csr_array((np.ones(400_000), tuple(endpoints)), shape=(100_000, 100_000))
    with pytest.raises(fg.ConvergenceError, match="factors would exceed 4 GB"):
        fg.embed(directed + directed.T, 2, method="shift_invert")


@pytest.mark.parametrize("phase_scale", [0, 1j])
def test_count_below_equals_the_number_of_smaller_gaps(phase_scale):
    rng = np.random.default_rng(0)
    directed = rng.normal(size=(80, 80)) * (rng.random((80, 80)) < 0.05) + np.eye(80, k=1)
    directed = directed * np.exp(phase_scale * rng.normal(size=directed.shape))
    weights = sparse.csr_array(directed + directed.conj().T)
    gaps = 1 - check_embedding([weights], 80).values
    system = ShiftedSystem.from_pencil(build_pencil(weights), 1e9)
    counts = [system.factorise(shift).count_below for shift in (gaps[1:] + gaps[:-1]) / 2]
    assert counts == list(range(1, 80))


def test_entry_count_equals_that_of_the_cholesky_factor():
    directed = np.random.default_rng(0).random((70, 70)) < 0.03
    pattern = sparse.csr_array(directed | directed.T, dtype=float)
    expected = np.count_nonzero(np.linalg.cholesky(20 * np.eye(70) - pattern.toarray()))
    assert count_factor_entries(pattern.indptr, pattern.indices, 10**6) == expected


@pytest.mark.parametrize("seed", range(8))
def test_tight_tolerance_on_ill_conditioned_pencils(seed):
    case = generate_case(seed)._replace(tol=1e-12)
    actual = case.run_embed("shift_invert").values
    assert case.compute_error_ratio(actual, case.compute_reference_eigenvalues()) <= 1


def test_overflow_in_multigrid_falls_back():
    """The filter misses a negative gap, so the first multigrid cycle is indefinite."""
    case = generate_case(92, LARGE_NODE_RANGE)
    assert case.is_within_tol(case.run_embed())


def test_inertia_check_rejects_a_skipped_eigenpair():
    case = generate_case(0)._replace(weights=build_signed_chain(300, 0), order=None, angle=None)
    case = case._replace(vector_count=4, tol=2e-3)
    result = case.run_embed("dense")
    assert case.is_within_tol(result)
    result = fg.Embedding(result.values[2:], result.vectors[:, 2:], result.residuals, "dense", 0)
    assert not case.is_within_tol(result)
