"""``Scene.replace_figure`` keeps every documented relation between a scene's maps."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import is_connected, is_nested, is_same_partition, make_discs
from scipy import ndimage
from scipy.cluster import hierarchy

import figureground as fg


def generate_blobs(shape, seed, sigma=5, fraction=0.15):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return noise > np.quantile(noise, 1 - fraction)


def assert_row_major(labels, first_label):
    values, first_indices = np.unique(labels[labels >= first_label], return_index=True)
    assert values.tolist() == list(range(first_label, labels.max() + 1))
    assert (np.diff(first_indices) > 0).all()


def assert_consistent(scene, expected_figure):
    inside = scene.atoms >= 0
    assert np.array_equal(scene.figure, expected_figure & inside)
    assert_row_major(scene.atoms, 0)
    assert_row_major(scene.labels, 1)
    assert is_connected(scene.atoms + 1) and is_connected(scene.labels)
    segments = scene.cut(threshold=0.5)
    assert is_nested(segments, scene.objects) and is_nested(segments, scene.layers)
    assert is_nested(scene.objects, scene.figure) and not scene.figure[scene.objects == 0].any()
    rows = scene.object_table()
    assert [row["object"] for row in rows] == list(range(1, scene.objects.max() + 1))
    assert [row["figure"] for row in rows] == sorted((row["figure"] for row in rows), reverse=True)
    for row in rows:
        pixels = scene.objects == row["object"]
        assert row["area"] == pixels.sum() and (scene.layers[pixels] == row["layer"]).all()
    layer_phases = ndimage.mean(scene.phase, scene.layers + inside, np.unique(scene.layers) + 1)
    assert (np.diff(layer_phases) > 0).all() and scene.phase[inside].min() == 0
    if inside.all():
        steps = (
            np.diff(segments, axis=a, append=segments.take([-1], a)) for a in range(inside.ndim)
        )
        assert np.array_equal(scene.boundaries > 0.5, sum(map(abs, steps)) > 0)
    linkage = scene.linkage()
    assert hierarchy.is_valid_linkage(linkage) and hierarchy.is_monotonic(linkage)


@pytest.fixture(scope="module")
def disc_scene():
    return fg.segment(make_discs(3)[0])


@pytest.mark.parametrize("seed", range(6))
def test_repeated_random_edits_stay_consistent(scene, seed):
    for index, sigma in enumerate((8, 1, 3)):
        mask = scene.figure ^ generate_blobs(scene.figure.shape, (seed, index), sigma)
        scene = scene.replace_figure(mask)
        assert_consistent(scene, mask)
        assert np.array_equal(scene.labels, scene.cut(threshold=0.5))


@pytest.mark.parametrize("value", [False, True])
def test_empty_and_full_masks(scene, value):
    mask = np.full(scene.figure.shape, value)
    replaced = scene.replace_figure(mask)
    assert_consistent(replaced, mask)
    assert_consistent(replaced.replace_figure(scene.figure), scene.figure)


def test_original_is_unchanged_and_result_round_trips(scene, tmp_path):
    scene.save(tmp_path / "before.npz")
    mask = np.roll(scene.figure, 3, axis=1)
    scene.replace_figure(mask).save(tmp_path / "replaced.npz")
    scene.save(tmp_path / "after.npz")
    assert (tmp_path / "before.npz").read_bytes() == (tmp_path / "after.npz").read_bytes()
    loaded = fg.load(tmp_path / "replaced.npz")
    assert_consistent(loaded, mask)
    click = np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)
    assert loaded.select([click])[click]


def test_coco_export_matches_replaced_objects(scene, tmp_path):
    replaced = scene.replace_figure(np.roll(scene.figure, 3, axis=1))
    fg.export(replaced, tmp_path / "scene.json")
    annotations = json.loads((tmp_path / "scene.json").read_bytes())["annotations"]
    areas = np.bincount(replaced.objects.ravel())[1:].tolist()
    assert [annotation["area"] for annotation in annotations] == areas


@pytest.mark.parametrize("move_outline", [ndimage.binary_dilation, ndimage.binary_erosion])
def test_moved_outline_adds_no_segments_and_takes_depth_with_it(disc_scene, move_outline):
    mask = move_outline(disc_scene.figure, iterations=2)
    replaced = disc_scene.replace_figure(mask)
    assert_consistent(replaced, mask)
    assert is_same_partition(replaced.objects, ndimage.label(mask)[0])
    assert is_same_partition(replaced.labels, replaced.objects)
    assert np.array_equal(replaced.layers > 0, mask)
    assert np.array_equal(replaced.embedding[..., 1] > 0.5, mask)


@pytest.mark.parametrize(
    ("box", "disc_centre"),
    [(np.s_[2:5, 2:5], (27, 27)), (np.s_[90:93, 70:73], (67, 65)), (np.s_[2:5, 90:93], (24, 72))],
)
def test_detached_pixels_join_nearest_object(disc_scene, box, disc_centre):
    mask = disc_scene.figure.copy()
    mask[box] = True
    replaced = disc_scene.replace_figure(mask)
    assert replaced.objects.max() == 3
    assert (replaced.objects[box] == replaced.objects[disc_centre]).all()


def test_attached_pixels_join_their_object_even_if_another_is_closer(disc_scene):
    mask = disc_scene.figure.copy()
    mask[27:62, 26:28] = mask[60:62, 26:47] = True
    objects = disc_scene.replace_figure(mask).objects
    assert objects[61, 46] == objects[27, 27] != objects[67, 65]


def test_hole_gets_background_depth(disc_scene):
    mask = disc_scene.figure.copy()
    mask[24:30, 24:30] = False
    replaced = disc_scene.replace_figure(mask)
    assert replaced.objects[27, 27] == 0 and replaced.layers[27, 27] == 0


def test_object_leaves_and_rejoins_figure(disc_scene):
    is_excluded = disc_scene.objects == 1
    replaced = disc_scene.replace_figure(disc_scene.figure & ~is_excluded)
    assert np.array_equal(replaced.objects == 3, is_excluded)
    assert replaced.object_confidence[2] == disc_scene.object_confidence[0]
    assert np.array_equal(replaced.replace_figure(disc_scene.figure).objects, disc_scene.objects)


@pytest.mark.parametrize("seed", range(3))
def test_object_map_replaces_objects(scene, seed):
    objects = ndimage.label(generate_blobs(scene.figure.shape, seed))[0].astype(np.int64) << 33
    objects[:, 90:] *= 101  # adjacent objects
    mask = np.isin(objects, np.unique(objects)[1::2])
    replaced = scene.replace_figure(mask, objects)
    assert_consistent(replaced, mask)
    assert is_same_partition(replaced.objects, objects)
    assert np.array_equal(replaced.objects > 0, objects > 0)


def test_small_holes_do_not_use_up_coarse_cuts():
    image, truth = make_discs(3, 200)
    scene = fg.segment(image)
    mask = scene.figure.copy()
    mask[::10, ::10] = False
    labels = scene.replace_figure(mask).cut(n_segments=4)
    is_interior = ndimage.morphological_gradient(truth, 7) == 0
    assert labels.max() == 4 and is_same_partition(labels[is_interior], truth[is_interior])


def test_n_segments_is_kept(photo):
    scene = fg.segment(photo, n_segments=70)
    replaced = scene.replace_figure(mask := np.roll(scene.figure, 3, axis=0))
    assert_consistent(replaced, mask)
    assert np.array_equal(replaced.labels, replaced.cut(n_segments=70))


def test_seed_values_are_kept():
    image, truth = make_discs(1)
    seeds = np.zeros_like(truth)
    seeds[27, 24:30], seeds[80, 10:80] = 7, 2_000_000_000
    scene = fg.segment(image, seeds=seeds)
    mask = ndimage.binary_dilation(scene.figure, iterations=2)
    assert np.array_equal(scene.replace_figure(mask).labels, np.where(mask, 7, 2_000_000_000))


def test_pixels_outside_disconnected_mask_are_ignored(photo):
    inside = abs(np.indices(photo.shape[:2])[1] - 150) > 3
    mask = generate_blobs(inside.shape, 0, fraction=0.5)
    assert_consistent(fg.segment(photo, mask=inside).replace_figure(mask), mask)


def test_volume():
    distance = np.linalg.norm(np.indices((20, 24, 24)) - 10, axis=0)
    scene = fg.segment(distance < 6, spacing=(1, 1, 1), cues="classic")
    assert_consistent(scene.replace_figure(distance < 7.5), distance < 7.5)


@pytest.mark.parametrize("version", [1, 2])
def test_released_scene_files(version):
    scene = fg.load(Path(__file__).parent / f"data/scene-v{version}.npz")
    mask = np.roll(scene.figure, 2, axis=0)
    assert_consistent(scene.replace_figure(mask), mask)


@pytest.mark.parametrize(
    ("figure", "objects", "message"),
    [
        (np.ones((96, 95)), None, r"figure.*\(96, 95\)"),
        (np.full((96, 96), np.nan), None, "figure has NaN"),
        (np.ones((96, 96)), np.full((96, 96), 0.5), "objects must hold integers"),
        (np.ones((96, 96)), np.full((96, 96), -1), "minimum -1"),
    ],
)
def test_invalid_arguments_are_rejected(disc_scene, figure, objects, message):
    with pytest.raises(ValueError, match=message):
        disc_scene.replace_figure(figure, objects)
