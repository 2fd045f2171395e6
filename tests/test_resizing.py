"""Label upsampling and region adjacency, compared with direct reference implementations."""

import itertools

import numpy as np
import pytest
from skimage import measure

from figureground.imaging.normalize import normalize_image
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.imaging.resize import downsample_image
from figureground.imaging.upsample import upsample_labels
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.connectivity import label_connected_regions


@pytest.mark.parametrize(
    ("shape", "coarse_shape"), [((53, 71), (7, 9)), ((20, 31), (20, 23)), ((9, 14, 17), (4, 5, 7))]
)
def test_upsampling_matches_the_weighted_vote(shape, coarse_shape):
    rng = np.random.default_rng(0)
    fine = normalize_image(rng.random((*shape, 3)), -1, None, None)
    coarse, labels = (
        downsample_image(fine, coarse_shape),
        rng.integers(-1, 3, coarse_shape, np.int32),
    )
    centres = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * coarse_shape / shape - 0.5
    votes = np.zeros((4, *shape))
    for voter in itertools.product(*map(range, coarse_shape)):
        is_near = (abs(np.floor(centres + 0.5) - voter) <= 1).all(axis=-1)
        squared_distances = ((fine.quantized - coarse.quantized[voter].astype(float)) ** 2).sum(
            axis=-1
        )
        tent = (1.51 - abs(centres - voter)).prod(axis=-1)
        votes[labels[voter]] += (
            is_near * tent / ((0.08 * QUANTIZATION_STEPS) ** 2 + squared_distances) ** 2
        )
    expected = np.where(votes[:3].any(axis=0), votes[:3].argmax(axis=0), -1)
    assert np.array_equal(upsample_labels(labels, coarse, fine), expected)


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (23, 31), (6, 1, 9), (5, 8, 9)])
def test_connected_regions_and_their_borders(shape):
    labels = np.random.default_rng(0).integers(-1, 3, shape)
    regions = label_connected_regions(labels)
    assert np.array_equal(regions, measure.label(labels, background=-1, connectivity=1) - 1)
    neighbours = (
        sorted(pair)
        for axis in range(len(shape))
        for line in np.moveaxis(regions, axis, -1).reshape(-1, shape[axis]).tolist()
        for pair in itertools.pairwise(line)
    )
    pixel_edges = [(low, high) for low, high in neighbours if 0 <= low < high]
    borders, (pairs, lengths) = (
        RegionAdjacency(regions),
        np.unique(pixel_edges, axis=0, return_counts=True),
    )
    assert np.array_equal(borders.pairs, pairs) and np.array_equal(borders.sum_by_border(), lengths)
    merged = borders.merge_regions(np.arange(borders.count, dtype=np.int32) % 3)
    for name, value in vars(RegionAdjacency(np.where(regions < 0, -1, regions % 3))).items():
        assert np.array_equal(getattr(merged, name), value)
    assert np.array_equal(
        borders.sample_region_values(labels)[regions[labels >= 0]], labels[labels >= 0]
    )
