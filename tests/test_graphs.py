"""Graph representations and graph algorithms, against plain loops, NumPy and SciPy."""

import itertools

import numpy as np
import pytest
from helpers import is_same_partition
from scipy import sparse
from scipy.sparse import csgraph
from skimage import measure

import figureground as fg
from figureground.spectral.connectivity import (
    find_spanning_forest,
    label_components,
    label_connected_regions,
)
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.pairs import build_pair_matrix, find_pairs, find_unique_pairs
from figureground.spectral.unwrapping import unwrap_phase


@pytest.mark.parametrize("skew", [False, True])
@pytest.mark.parametrize("shape", [(7,), (4, 5), (1, 6), (3, 4, 2)])
def test_grid_graph_matches_explicit_loops(shape, skew):
    rng = np.random.default_rng(0)
    offsets = [offset for offset in rng.integers(-2, 3, (8, len(shape))) if offset.any()]
    offsets.append(np.full(len(shape), 9))  # larger than the grid
    weights = rng.normal(size=(len(offsets), *shape))
    directed = np.zeros((weights[0].size,) * 2)
    for (index, offset), pixel in itertools.product(enumerate(offsets), np.ndindex(shape)):
        if ((pixel + offset >= 0) & (pixel + offset < shape)).all():
            source, target = (np.ravel_multi_index(end, shape) for end in (pixel, pixel + offset))
            directed[source, target] += weights[index][pixel]
    actual = fg.GridGraph(weights, offsets).to_sparse(skew).toarray()
    np.testing.assert_allclose(actual, directed - directed.T if skew else directed + directed.T)


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([(0, 1)], r"weights of shape \(2, 4, 4\) do not match offsets of shape \(1, 2\)"),
        ([(0, 1), (0, 0)], r"offsets\[1\] must be a non-zero integer vector; got \[0, 0\]"),
        ([(0.5, 1), (1, 0)], r"offsets\[0\] must be a non-zero integer vector"),
    ],
)
def test_grid_graph_rejects_invalid_offsets(offsets, message):
    with pytest.raises(ValueError, match=message):
        fg.GridGraph(np.ones((2, 4, 4)), offsets)


def test_contraction_matches_the_matrix_product():
    rng = np.random.default_rng(0)
    matrix = fg.GridGraph(rng.random((2, 9, 9)), [(0, 1), (2, 1)]).to_sparse()
    groups = rng.permutation(81) % 6
    one_hot = np.eye(6)[groups]
    expected = one_hot.T @ matrix @ one_hot
    np.testing.assert_allclose(contract_matrix(matrix, groups).toarray(), expected)


@pytest.mark.parametrize("seed", range(5))
def test_unique_pairs_match_a_set(seed):
    sources, targets = np.random.default_rng(seed).integers(-1, 12, (2, 100))
    inputs = np.sort([sources, targets], axis=0).T.tolist()
    expected = sorted({(low, high) for low, high in inputs if 0 <= low < high})
    expected_rows = [
        expected.index(pair) if pair in expected else -1 for pair in map(tuple, inputs)
    ]
    pairs, rows = find_unique_pairs(sources, targets, 12)
    np.testing.assert_array_equal(pairs, expected)
    np.testing.assert_array_equal(rows, expected_rows)
    np.testing.assert_array_equal(find_pairs(pairs, sources, targets), expected_rows)


@pytest.mark.parametrize("seed", range(5))
def test_components_and_spanning_forest_match_scipy(seed):
    rng = np.random.default_rng(seed)
    pairs = find_unique_pairs(*rng.integers(60, size=(2, 70)), 60)[0]
    costs = rng.uniform(1, 2, len(pairs))
    matrix = build_pair_matrix(pairs, costs, 60)
    assert is_same_partition(label_components(pairs, 60), csgraph.connected_components(matrix)[1])
    forest_cost = costs[find_spanning_forest(pairs, costs, 60)].sum()
    assert forest_cost == pytest.approx(csgraph.minimum_spanning_tree(matrix).sum())


@pytest.mark.parametrize("shape", [(1, 30), (17, 23), (5, 7, 9)])
def test_connected_regions_match_scikit_image(shape):
    labels = np.random.default_rng(0).integers(-1, 3, shape)
    expected = measure.label(labels, background=-1, connectivity=1) - 1
    np.testing.assert_array_equal(label_connected_regions(labels), expected)


def test_unwrapping_recovers_a_ramp_of_several_periods():
    ramp = np.add.outer(0.9 * np.arange(12), 1.3 * np.arange(15)).ravel()
    grid = fg.GridGraph(np.random.default_rng(0).random((2, 12, 15)), [(0, 1), (1, 0)])
    edges = sparse.triu(grid.to_sparse())
    pairs, components = np.column_stack(edges.coords), np.zeros(len(ramp), int)
    actual = unwrap_phase(np.exp(1j * (ramp + 2)), pairs, edges.data, components)
    np.testing.assert_allclose(actual, ramp, atol=1e-9)
