"""Superpixels, agglomeration and their helpers, against SciPy and brute force."""

import numpy as np
import pytest
from helpers import is_connected
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from figureground.imaging.filters import apply_gaussian_blur
from figureground.segmentation.agglomerate import agglomerate_regions
from figureground.segmentation.evidence import BoundaryMap
from figureground.segmentation.majority import find_majority_values
from figureground.segmentation.watershed import compute_watershed
from figureground.spectral.pairs import RegionGraph


@pytest.mark.parametrize(("max_height", "expected"), [(np.inf, [0.5, 70]), (1, [0.5])])
def test_agglomeration_accepts_unbounded_strengths(max_height, expected):
    chain = RegionGraph(np.array([[0, 1], [1, 2]]), np.array([[0.5], [70.0]]), np.ones((3, 1)))
    tree = agglomerate_regions(chain, lambda graph: graph.pair_sums[:, 0], max_height)
    assert tree.heights.tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_agglomeration_by_mean_strength_is_average_linkage(seed):
    """With so few regions, each round merges one pair."""
    distances = pdist(np.random.default_rng(seed).random((7, 2)))
    pairs = np.column_stack(np.triu_indices(7, 1))
    graph = RegionGraph(pairs, np.column_stack([distances, np.ones(21)]), np.ones((7, 1)))
    tree = agglomerate_regions(graph, lambda graph: graph.pair_sums[:, 0] / graph.pair_sums[:, 1])
    expected = hierarchy.cophenet(hierarchy.linkage(distances, "average"))
    np.testing.assert_allclose(tree.compute_merge_heights(pairs), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(1, 30), (20, 30), (6, 7, 8)])
def test_each_superpixel_is_connected_and_has_one_minimum(shape, seed):
    edge_maps = np.random.default_rng(seed).random((len(shape), *shape), np.float32)
    superpixels = compute_watershed((BoundaryMap(edge_maps, watershed_weight=1),), shape, None)
    height = np.zeros(shape)
    for axis in np.flatnonzero(np.array(shape) > 1):
        edges = np.moveaxis(edge_maps[axis], axis, 0)[:-1]
        padded = np.concatenate([edges[:1], edges, edges[-1:]])
        height += np.moveaxis(padded[1:] + padded[:-1], 0, axis)
    footprint = ndimage.generate_binary_structure(len(shape), 1)
    is_minimum = height == ndimage.minimum_filter(height, footprint=footprint)
    assert sorted(superpixels[is_minimum]) == list(range(superpixels.max() + 1))
    assert is_connected(superpixels + 1)


@pytest.mark.parametrize("shape", [(3, 2), (40, 300), (9, 30, 11)])
def test_blur_matches_scipy(shape):
    values = np.random.default_rng(0).random((*shape, 20), np.float32)
    expected = ndimage.gaussian_filter(values, 2, radius=5, axes=range(len(shape)))
    blurred = apply_gaussian_blur(values, np.full(len(shape), 2))
    np.testing.assert_allclose(blurred, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_majority_matches_contingency_table(seed):
    group, values, weights = np.random.default_rng(seed).integers(1, 7, (3, 40))
    table = np.zeros((group.max() + 1, 7))
    np.add.at(table, (group, values), weights)
    assert np.array_equal(find_majority_values(group, values, weights), table.argmax(axis=1))
