"""Optional inputs of ``segment``: masks, seeds, nearness, volumes, features and affinities."""

import numpy as np
import pytest
from helpers import is_connected, is_nested, is_same_partition, make_discs
from skimage import measure

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.spectral.offsets import get_overlap_slices


def test_masked_pixels_do_not_affect_the_result():
    image, _ = make_discs(3)
    mask = np.zeros(image.shape, bool)
    mask[:50], mask[70, 70] = True, True
    scene = fg.segment(image, mask=mask)
    assert np.array_equal(scene.labels > 0, mask) and is_connected(scene.labels)
    assert (scene.labels == scene.labels[70, 70]).sum() == 1
    assert not (scene.phase[~mask].any() or scene.figure[~mask].any())
    assert np.array_equal(fg.segment(np.where(mask, image, np.nan), mask=mask).labels, scene.labels)
    with pytest.warns(UserWarning, match="segments"):
        assert scene.cut(n_segments=1).max() == 2


@pytest.mark.parametrize("side", [96, 800])
def test_seeded_pixels_keep_their_labels(side):
    image, expected = make_discs(3, side)
    seeds = np.zeros(expected.shape, int)
    seeds[2, :] = 70_000
    for y, x, value in ((0.28, 0.28, 7), (0.7, 0.68, 7), (0.25, 0.75, 3)):
        seeds[int(y * side), int(x * side) :][:5] = value
    scene = fg.segment(image, seeds=seeds)
    assert np.mean(scene.labels == np.array([70_000, 7, 7, 3])[expected]) > 0.99
    seeds[-5, 5:8] = 1, 2, 1
    scene = fg.segment(image, seeds=seeds)
    assert np.array_equal(scene.labels[seeds > 0], seeds[seeds > 0])
    assert is_nested(scene.labels, scene.layers)


def test_unseeded_component_takes_the_most_similar_label():
    image, expected = make_discs(3)
    image[expected == 3] -= 0.1
    seeds = np.zeros(expected.shape, int)
    seeds[27, 27], seeds[67, 65] = 4, 9
    assert np.array_equal(
        fg.segment(image, seeds=seeds, mask=expected > 0).labels, np.array([0, 4, 9, 4])[expected]
    )


@pytest.mark.parametrize("known_fraction", [1, 0.7, 0.01])
def test_nearness_orders_layers_and_fills_holes(known_fraction):
    image, expected = make_discs(3)
    nearness = np.array([5.0, 30, 10, 20])[expected]
    nearness[np.random.default_rng(0).random(expected.shape) > known_fraction] = np.nan
    scene = fg.segment(image, nearness=nearness)
    assert np.mean(scene.layers == np.array([0, 3, 1, 2])[expected]) > 0.98
    assert np.isfinite(scene.phase).all()


def test_nearness_step_creates_a_border_and_a_slope_does_not():
    expected = make_discs(1)[1]
    nearness = expected + np.linspace(0, 1, 96)[:, None]
    assert is_same_partition(
        fg.segment(np.zeros(expected.shape), nearness=nearness).labels, expected
    )


def test_volume_with_anisotropic_spacing():
    z, y, x = np.ogrid[:20, :48, :48]
    balls = [(2 * z - 20) ** 2 + (y - c) ** 2 + (x - c) ** 2 < 81 for c in (14, 34)]
    volume = balls[0] + 0.6 * balls[1] + np.random.default_rng(0).normal(0, 0.05, balls[0].shape)
    scene = fg.segment(volume, spacing=(2, 1, 1))
    assert scene.labels.max() == 3 and compute_iou(scene.figure, balls[0] | balls[1]) > 0.85


@pytest.mark.parametrize("channel_count", [2, 4, 384])
def test_feature_maps(channel_count):
    rng, expected = np.random.default_rng(0), make_discs(2, 37)[1]
    features = 3 * np.eye(3, channel_count)[expected] + rng.normal(0, 0.1, (37, 37, channel_count))
    scene = fg.segment(features, channel_axis=-1)
    assert scene.labels.max() == 3 and compute_iou(scene.figure, expected > 0) > 0.85


@pytest.mark.parametrize("boundary_weight", [0, -1])
@pytest.mark.parametrize("shape", [(40, 50), (9, 14, 12)])
def test_labels_round_trip_through_affinities(shape, boundary_weight):
    rng = np.random.default_rng(0)
    coarse = rng.integers(1, 5, size=[n // 5 + 1 for n in shape])[
        np.ix_(*(np.arange(n) // 5 for n in shape))
    ]
    labels = measure.label(np.where(rng.random(shape) < 0.03, 9, coarse), connectivity=1)
    offsets = np.concatenate([distance * np.eye(len(shape), dtype=int) for distance in (-1, 3, 99)])
    maps = np.zeros((len(offsets), *shape))
    for weights, offset in zip(maps, offsets, strict=True):
        source, target = get_overlap_slices(shape, offset)
        weights[source] = np.where(labels[source] == labels[target], 1, boundary_weight)
    assert is_same_partition(fg.segment(fg.GridGraph(maps, offsets)).labels, labels)
