"""Subjects, objects and depth: scene invariants, and accuracy on labelled photos."""

import itertools

import numpy as np
import pytest
from helpers import is_nested, make_discs
from PIL import Image
from scipy import ndimage
from skimage import data, measure

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.imaging.frame import remove_frame
from figureground.imaging.normalize import normalize_image
from figureground.models.store import get_bundled_models
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.confidence import compute_figure_confidence
from figureground.segmentation.maps import average_maps_by_region
from figureground.spectral.signed_cuts import partition_signed_graph

Y, X = np.indices((150, 200))
RADIUS = np.hypot(Y - 75, X - 100)

#: Model-labelled points: foreground, background, and (nearer, farther) pairs.
POINTS = {
    "astronaut": (
        [(120, 225), (400, 100), (300, 240), (50, 220)],
        [(40, 330), (60, 50), (100, 480)],
        [((300, 240), (40, 330)), ((120, 225), (60, 50))],
    ),
    "camera": (
        [(130, 210), (300, 90), (440, 100)],
        [(30, 450), (400, 470), (200, 450)],
        [((300, 90), (200, 450)), ((490, 470), (260, 470))],
    ),
    "chelsea": ([(115, 170), (240, 260), (50, 250), (200, 130)], [], []),
    "coffee": ([(140, 290), (240, 290)], [(30, 30), (370, 570)], [((240, 290), (30, 30))]),
}


@pytest.fixture(scope="module")
def astronaut():
    return fg.segment(data.astronaut())


@pytest.mark.parametrize("name", POINTS)
def test_photos_match_labelled_points(name):
    scene, (foreground, background, pairs) = fg.segment(getattr(data, name)()), POINTS[name]
    assert scene.cues == "objects"
    assert all(scene.figure[point] for point in foreground)
    assert not any(scene.figure[point] for point in background)
    assert len({scene.objects[point] for point in foreground}) == 1
    assert all(scene.phase[near] > scene.phase[far] for near, far in pairs)


@pytest.mark.parametrize("side", [48, 64, 300])
def test_noisy_drawing_is_routed_to_learned_cues(side):
    assert all(fg.segment(make_discs(3, side, seed)[0]).cues == "learned" for seed in range(4))


def test_embedded_network_detects_a_salient_subject():
    scene, (foreground, background, _) = fg.segment(data.camera(), cues="learned"), POINTS["camera"]
    assert scene.figure[foreground[1]] and not any(scene.figure[point] for point in background)


@pytest.mark.parametrize("cues", ["objects", "learned", "classic"])
@pytest.mark.parametrize("zoom", [1, 5])
def test_scene_arrays_are_consistent(photo, cues, zoom):
    scene = fg.segment(Image.fromarray(photo).resize((180 * zoom, 120 * zoom)), cues=cues)
    objects = scene.objects
    assert np.union1d(objects, 0).tolist() == list(range(len(scene.object_confidence) + 1))
    assert is_nested(scene.labels, objects) and is_nested(objects, scene.figure)
    assert scene.figure[objects == 1].all() or not scene.figure.any()
    assert not scene.figure[objects == 0].any() and 0 <= scene.confidence <= 1
    depth_regions = measure.label(np.where(objects > 0, 0, scene.labels)) + 1000 * objects
    assert is_nested(depth_regions, scene.layers)
    phase, layer = (
        ndimage.mean(values, depth_regions, np.unique(depth_regions))
        for values in (scene.phase, scene.layers)
    )
    assert not ((layer[:, None] > layer) & (phase[:, None] < phase - 1e-6)).any()
    assert scene.embedding.shape == (*objects.shape, 18)


def test_n_segments_changes_only_the_labels(photo, scene):
    coarse = fg.segment(photo, n_segments=3)
    assert coarse.labels.max() == 3
    for name in ("objects", "figure", "phase", "layers"):
        assert np.array_equal(getattr(coarse, name), getattr(scene, name))


def test_object_table_matches_regionprops(astronaut):
    rows, truth = astronaut.object_table(), measure.regionprops(astronaut.objects)
    assert len(rows) == len(truth) > 0
    for row, region in zip(rows, truth, strict=True):
        assert (row["object"], row["area"], row["box"]) == (region.label, region.area, region.bbox)
        np.testing.assert_allclose(row["centroid"], region.centroid)
        mask = astronaut.objects == region.label
        assert row["phase"] == pytest.approx(astronaut.phase[mask].mean(), abs=1e-4)
        assert {row["layer"]} == set(astronaut.layers[mask])
        assert {row["figure"]} == set(astronaut.figure[mask])


@pytest.mark.parametrize("frame_value", [0, 255])
def test_thin_frame_does_not_change_the_figure(astronaut, frame_value):
    discs, disc_labels = make_discs(2, 200)
    for image, expected in ((data.astronaut(), astronaut.figure), (255 * discs, disc_labels > 0)):
        framed = np.full_like(image, frame_value)
        framed[3:-3, 3:-3] = image[3:-3, 3:-3]
        assert compute_iou(fg.segment(framed).figure, expected) > 0.85


def test_remove_frame_extends_the_interior():
    image = np.pad(np.tile(np.linspace(0.4, 0.6, 194), (194, 1)), 3)
    values = remove_frame(normalize_image(image, None, None, None)).to_float()[..., 0]
    assert values.min() > 0.1 and np.ptp(values, axis=0).max() == 0


def test_remove_frame_keeps_a_uniform_background():
    image = normalize_image(np.hypot(Y - 75, X - 75)[:, :150] < 73, None, None, None)
    assert remove_frame(image) is image


def test_classic_cues_detect_a_subject_that_crosses_the_bottom_edge():
    tower = (abs(X - 100) < 60) & (Y > 35)
    image = np.where(tower, data.gravel()[:150, :200] // 2, data.grass()[:150, :200] // 3 + 160)
    assert compute_iou(fg.segment(image, cues="classic").figure, tower) > 0.95


def test_masked_pixels_do_not_reach_the_backbone(photo):
    mask = np.indices(photo.shape[:2])[1] < 130
    black, white = (
        fg.segment(np.where(mask[..., None], photo, fill), mask=mask) for fill in (0, 255)
    )
    assert black.cues == "objects" and np.array_equal(black.phase, white.phase)


@pytest.mark.parametrize("tint", [(1,), (1, 0.9, 0.7)])
@pytest.mark.parametrize("noise", [0, 1.5])
def test_smooth_gradient_has_no_figure(tint, noise):
    wall = (180 - RADIUS**2 / 1000)[..., None] * tint
    scene = fg.segment(np.uint8(wall + np.random.default_rng(0).normal(0, noise, wall.shape)))
    assert not scene.figure.any() and scene.confidence > 0.5


@pytest.mark.parametrize("cues", ["auto", "classic"])
def test_holes_belong_to_the_background(cues):
    plate = (abs(Y - 75) < 50) & (abs(X - 100) < 80) & (np.hypot(Y - 75, abs(X - 100) - 40) > 22)
    scene = fg.segment(np.where(plate[..., None], (30, 90, 200), (240, 230, 210)), cues=cues)
    assert compute_iou(scene.figure, plate) > 0.97 and np.mean(scene.layers == plate) > 0.99


def test_alpha_defines_the_figure_and_mask_does_not(photo):
    opaque = np.hypot(*(np.indices(photo.shape[:2]).T - (60, 90)).T) < 50
    assert np.array_equal(fg.segment(np.dstack([photo, opaque * np.uint8(255)])).figure, opaque)
    assert not fg.segment(np.ones(opaque.shape), mask=opaque).figure.any()


def test_sparse_nearness_reorders_only_its_regions(astronaut):
    nearness, flag, suit, wall = np.full((512, 512), np.nan), (100, 40), (400, 200), (40, 330)
    nearness[flag], nearness[suit] = 2, 1
    scene = fg.segment(data.astronaut(), nearness=nearness)
    assert astronaut.phase[flag] < astronaut.phase[suit]
    assert scene.phase[flag] > scene.phase[suit] > scene.phase[wall]
    assert compute_iou(scene.figure, astronaut.figure) > 0.9


def test_custom_evidence_adds_to_built_in_cues():
    photo, (y, x) = data.camera(), np.indices((64, 64))
    patch, default = (abs(y - 8) < 5) & (abs(x - 52) < 6), fg.segment(photo)
    assert (
        default.labels[68, 420] == default.labels[15, 420]
    )  # inside and above the patch, both in the sky
    outline = ndimage.morphological_gradient(patch.repeat(8, 0).repeat(8, 1) * 1.0, 3)
    for cue in (
        fg.Evidence.from_edges(outline),
        fg.Evidence.from_features(patch[..., None] * np.arange(40.0)),
        lambda image: fg.Evidence.from_figure(np.where(patch, 1, 0.5)),
    ):
        scene = fg.segment(photo, cues=["auto", cue])
        assert scene.labels[68, 420] != scene.labels[15, 420] and scene.figure[300, 90]
    assert scene.figure[68, 420]  # only the last cue has figure evidence


def test_signed_cuts_are_near_the_exhaustive_optimum():
    """The cuts are a heuristic: about one graph in forty is more than 5% below the optimum."""
    pairs = np.column_stack(np.triu_indices(7, 1))
    partitions = np.array(list(itertools.product(range(4), repeat=7)))
    is_joined = np.float64(partitions[:, pairs[:, 0]] == partitions[:, pairs[:, 1]])
    is_near_optimum = []
    for rng in map(np.random.default_rng, range(200)):
        truth = rng.integers(3, size=7)
        true_signs = np.where(truth[pairs[:, 0]] == truth[pairs[:, 1]], 1, -1)
        signs = np.tanh(true_signs + rng.normal(0, 0.7, len(pairs)))
        labels = partition_signed_graph(pairs, np.ones(len(pairs)), signs, 7)
        score = (labels[pairs[:, 0]] == labels[pairs[:, 1]]) @ signs
        is_near_optimum.append(score >= 0.95 * (is_joined @ signs).max())
    assert np.mean(is_near_optimum) >= 0.95


@pytest.mark.parametrize("shape", [(7, 9), (40, 50), (64, 90)])
def test_region_means_match_bilinear_resampling(shape):
    rng = np.random.default_rng(0)
    labels = rng.integers(6, size=(8, 10), dtype=np.int32).repeat(5, 0).repeat(5, 1)
    values = rng.random(shape)
    resampled = ndimage.zoom(
        values, np.divide((40, 50), shape), order=1, grid_mode=True, mode="nearest"
    )
    means = average_maps_by_region(RegionAdjacency(labels), values[..., None])[0][:, 0]
    np.testing.assert_allclose(means, ndimage.mean(resampled, labels, range(6)), atol=1e-5)


@pytest.mark.parametrize("turn_count", [1, 3])
def test_sideways_photo_keeps_its_subject_and_depth(turn_count):
    upright = data.astronaut()[::3, ::3]
    expected, scene = fg.segment(upright), fg.segment(np.rot90(upright, turn_count))
    assert compute_iou(np.rot90(scene.figure, -turn_count), expected.figure) > 0.95
    phases = np.rot90(scene.phase, -turn_count).ravel(), expected.phase.ravel()
    assert np.corrcoef(phases)[0, 1] > 0.95


def test_confidence_falls_for_a_ragged_outline_with_the_same_probabilities():
    superpixels = RegionAdjacency(np.arange(400, dtype=np.int32).reshape(20, 20))
    rows, columns = np.indices((20, 20)).reshape(2, -1)
    weights = get_bundled_models().config.confidence
    compact, ragged = (
        compute_figure_confidence(superpixels, figure, 0.05 + 0.9 * figure, weights)
        for figure in (rows < 10, (rows + columns) % 2 == 0)
    )
    assert 1 > compact > ragged + 0.05 > 0.05
