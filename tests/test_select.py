"""``Scene.select``: boxes, clicks, strokes, and the correction of a mask."""

from pathlib import Path

import numpy as np
import pytest
from helpers import make_discs
from scipy import ndimage
from skimage import data

import figureground as fg
from benchmarks.cell_images import generate_touching_balls
from benchmarks.metrics import compute_bounding_box, compute_iou
from figureground.editing.click import Click
from figureground.models.store import Models


@pytest.fixture(scope="module")
def discs():
    image, labels = make_discs(3)
    return fg.segment(image), labels


@pytest.fixture(scope="module")
def portrait():
    return fg.segment(data.astronaut())


def test_click_selects_a_whole_object_and_further_clicks_edit_it(discs):
    scene, labels = discs
    assert compute_iou(scene.select([(27, 27)]), labels == 1) > 0.95
    assert compute_iou(scene.select([(27, 27), (67, 65)]), np.isin(labels, (1, 2))) > 0.95
    mask = scene.select([(27, 27)], [(67, 65)], (5, 5, 90, 85))
    assert compute_iou(mask & (labels < 3), labels == 1) > 0.95


def test_box_selects_several_objects_and_click_selects_the_background(discs):
    scene, labels = discs
    assert compute_iou(scene.select(box=compute_bounding_box(labels > 0)), labels > 0) > 0.9
    assert compute_iou(scene.select([(3, 3)]), labels == 0) > 0.95


@pytest.mark.parametrize("margin", [-3, 0, 6])
def test_box_may_clip_or_be_loose(discs, margin):
    scene, labels = discs
    box = np.add(compute_bounding_box(labels == 2), [-margin, -margin, margin, margin])
    assert compute_iou(scene.select(box=box), labels == 2) > 0.95


def test_box_adds_to_the_mask(discs):
    scene, labels = discs
    mask = scene.select(box=compute_bounding_box(labels == 2), mask=labels == 1)
    assert mask[labels == 1].all() and compute_iou(mask, np.isin(labels, (1, 2))) > 0.95


def test_exclusion_alone_corrects_the_figure(discs):
    scene, labels = discs
    assert compute_iou(scene.select(exclude=[(27, 27)]), labels > 1) > 0.95


def test_stored_scene_selects_without_a_network(portrait, tmp_path, monkeypatch):
    portrait.save(tmp_path / "scene.npz")
    monkeypatch.delattr(Models, "load_session")
    stored = fg.load(tmp_path / "scene.npz")
    for prompt in ({"include": [(300, 200)]}, {"box": (15, 20, 512, 365)}):
        mask = stored.select(**prompt)
        assert np.array_equal(mask, portrait.select(**prompt))
        assert mask[120, 225] and mask[400, 100] and not mask[40, 330]


@pytest.mark.parametrize("spread", [2, 10, 120])
@pytest.mark.parametrize("has_mask", [False, True])
def test_result_agrees_with_every_click(scene, spread, has_mask):
    rng = np.random.default_rng(spread)
    for _ in range(5):
        points = rng.permutation(np.argwhere(np.ones((spread, spread + 2))))[:8]
        mask = scene.select(points[:4], points[4:], mask=scene.figure if has_mask else None)
        assert mask[tuple(points.T)].tolist() == [True] * 4 + [False] * 4


def generate_random_mask(shape, rng):
    return ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0.5, 12)) > 0


def test_click_inverts_one_connected_area_in_one_direction(scene):
    rng = np.random.default_rng(0)
    for _ in range(30):
        initial = generate_random_mask(scene.figure.shape, rng)
        point, original = tuple(rng.integers(initial.shape)), initial.copy()
        mask = scene.select(**{"exclude" if initial[point] else "include": [point]}, mask=initial)
        changed = mask != initial
        assert np.array_equal(initial, original)
        assert changed[point] and ndimage.label(changed)[1] == 1
        assert (initial[changed] == initial[point]).all()


def test_correct_clicks_change_nothing(scene):
    rng = np.random.default_rng(0)
    for initial in (generate_random_mask(scene.figure.shape, rng), scene.figure):
        include, exclude = (rng.choice(np.argwhere(initial == value), 20) for value in (1, 0))
        mask = scene.select(include, exclude, mask=initial)
        assert np.array_equal(mask, initial) and not np.shares_memory(mask, initial)


@pytest.mark.parametrize("prompt", [{"include": [(300, 200)]}, {"box": (15, 20, 512, 365)}])
def test_exclusions_outside_a_selection_change_nothing(portrait, prompt):
    expected = portrait.select(**prompt)
    outline = np.argwhere(ndimage.binary_dilation(expected) & ~expected)
    assert np.array_equal(portrait.select(exclude=outline[::50], **prompt), expected)


def test_clicks_repair_a_hole_and_a_stray_patch(portrait):
    mask = portrait.figure.copy()
    mask[330:380, 130:190], mask[30:70, 400:450] = False, True
    corrected = portrait.select([(355, 160)], [(50, 425)], mask=mask)
    assert (corrected != portrait.figure).sum() < 0.05 * (mask != portrait.figure).sum()


@pytest.mark.parametrize("gap_width", [4, 8])
@pytest.mark.parametrize("seed", range(3))
def test_click_opens_one_gap_between_fingers(gap_width, seed):
    y, x = np.indices((240, 320))
    outline = (y > 50) & (y < 200) & (x >= 100) & (x < 188 + 3 * gap_width)
    gap_index, offset = np.divmod(x - 100, 22 + gap_width)
    gaps = outline & (y < 130) & (offset >= 22)
    image = np.where((outline & ~gaps)[..., None], (0.85, 0.65, 0.5), (0.25, 0.4, 0.3))
    image += np.random.default_rng(seed).normal(0, 0.03, image.shape)
    clicked_gap = gaps & (gap_index == 1)
    point = np.argwhere(clicked_gap).mean(axis=0)
    mask = fg.segment(image.clip(0, 1)).select(exclude=[point], mask=outline)
    assert compute_iou(outline & ~mask, clicked_gap) > 0.8


def test_strokes_spread_and_set_their_pixels(discs):
    scene, labels = discs
    include, exclude = np.zeros((2, *labels.shape), bool)
    include[66:68, 58:73], exclude[20:34, 27], exclude[24, 65:79] = True, True, True
    mask = scene.select(include, exclude, mask=np.isin(labels, (1, 3)))
    assert mask[include].all() and not mask[exclude].any()
    assert compute_iou(mask, labels == 2) > 0.95
    assert np.array_equal(scene.select(include, exclude, mask=mask), mask)


def test_one_stroke_selects_each_object_that_it_crosses(discs):
    scene, labels = discs
    stroke = np.zeros(labels.shape, bool)
    stroke[25, 18:82] = True
    mask = scene.select(exclude=stroke, mask=labels > 0)
    assert compute_iou(mask, labels == 2) > 0.95


def test_clicks_on_cells():
    image, labels = generate_touching_balls((128, 128), seed=0)
    scene = fg.segment(image, cues="cells")
    scores = []
    for label in range(1, 6):
        cell = labels == label
        mask = scene.select(exclude=[ndimage.center_of_mass(cell)], mask=labels > 0)
        scores.append(compute_iou((labels > 0) & ~mask, cell))
    assert np.mean(scores) > 0.8


def test_volume():
    z, y, x = np.ogrid[:20, :48, :48]
    balls = [(2 * z - 20) ** 2 + (y - centre) ** 2 + (x - centre) ** 2 < 81 for centre in (14, 34)]
    scene = fg.segment(balls[0] + 0.6 * balls[1], spacing=(2, 1, 1))
    assert compute_iou(scene.select([(10, 14, 14)]), balls[0]) > 0.85
    assert compute_iou(scene.select(box=compute_bounding_box(balls[1])), balls[1]) > 0.85
    mask = scene.select(exclude=[(10, 14, 14)], mask=balls[0] | balls[1])
    assert compute_iou(mask, balls[1]) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (12, 12)])
def test_constant_and_degenerate_images(shape):
    scene, full = fg.segment(np.zeros(shape)), np.ones(shape, bool)
    assert scene.select([(0, 0)])[0, 0] and not scene.select(exclude=[(0, 0)], mask=full)[0, 0]


def test_masked_scene():
    image, labels = make_discs(3)
    is_valid = np.indices(labels.shape)[0] < 50
    scene = fg.segment(image, mask=is_valid)
    for prompt in ({"include": [(60, 20)]}, {"box": (50, 10, 90, 60)}):
        with pytest.raises(ValueError, match="outside the mask"):
            scene.select(**prompt)
    assert not scene.select([(45, 5)])[~is_valid].any()
    assert scene.select(exclude=[(45, 5)], mask=np.ones_like(is_valid))[~is_valid].all()


def test_scene_of_format_version_1():
    path = Path(__file__).parent / "data/scene-v1.npz"
    scene, stored = fg.load(path), np.load(path)
    is_foreground = np.append(stored["atom_layers"], 0)[stored["atoms"]] > 0
    assert np.array_equal(scene.figure, is_foreground)
    assert np.array_equal(scene.objects > 0, is_foreground)
    expected = scene.objects == 1
    assert compute_iou(scene.select(box=compute_bounding_box(expected)), expected) > 0.8
    point = np.unravel_index(ndimage.distance_transform_edt(expected).argmax(), expected.shape)
    assert compute_iou(scene.select([point]), expected) > 0.8


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({}, "a point to include, or a box"),
        ({"include": [(96, 0)]}, "outside the image"),
        ({"include": [(-1, 0)]}, "outside the image"),
        ({"include": [(1, 2, 3)]}, "needs 2 numbers"),
        ({"include": np.ones((96, 96), np.uint8)}, "strokes must be a bool array"),
        ({"exclude": np.ones((96, 95), bool)}, r"exclude.shape is \(96, 95\)"),
        ({"include": [(1, 2)], "exclude": [(1, 2)]}, "both included and excluded"),
        ({"include": np.eye(96, dtype=bool), "exclude": [(2, 2)]}, r"\(2, 2\) is both included"),
        ({"box": (50, 50, 40, 60)}, "contains no pixel"),
        ({"box": (1, 2, 3)}, "needs 4 numbers"),
        ({"mask": np.ones((48, 48), bool)}, r"mask.shape is \(48, 48\)"),
        ({"mask": np.full((96, 96), 0.3)}, "threshold it"),
    ],
)
def test_invalid_prompts(discs, prompt, message):
    with pytest.raises(ValueError, match=message):
        discs[0].select(**prompt)


def test_uncertain_click_changes_only_the_near_part_of_its_superpixel(portrait):
    index = np.bincount(portrait.atoms[~portrait.figure]).argmax()
    superpixel = portrait.atoms == index
    point = np.argwhere(superpixel)[superpixel.sum() // 2]
    click = Click(portrait._selector.scene, portrait.figure, point, np.empty((0, 2), int))
    is_clicked = np.arange(len(click.nodes)) == click.clicked_node
    certain, uncertain = (click.correct_mask(p * is_clicked) ^ portrait.figure for p in (0.9, 0.2))
    assert np.array_equal(certain, superpixel)
    assert uncertain[tuple(point)] and uncertain.sum() < 0.25 * superpixel.sum()
