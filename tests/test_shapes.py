"""Shape selection with a template, and on real images. The papers' scenes are tested apart."""

import csv

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data, draw

import figureground as fg
from benchmarks.metrics import compute_iou
from benchmarks.shape_scenes import generate_kanizsa_square, generate_plate

L_TEMPLATE = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 1]], bool).repeat(9, 0).repeat(9, 1)


def draw_rectangle(shape, row, column, width, height, degrees):
    rows, columns = np.indices(shape)
    points = (columns - column + 1j * (rows - row)) * np.exp(1j * np.radians(degrees))
    return (abs(points.real) < width / 2) & (abs(points.imag) < height / 2)


def add_noise(image, seed=0):
    return image + np.random.default_rng(seed).normal(0, 0.03, image.shape)


@pytest.fixture(scope="module")
def four_shapes():
    masks = {name: np.zeros((120, 150), bool) for name in ("circle", "ellipse", "template")}
    masks["circle"][draw.disk((30, 32), 20)] = True
    masks["ellipse"][draw.ellipse(88, 112, 15, 30, rotation=0.5)] = True
    masks["rectangle"] = draw_rectangle((120, 150), 32, 108, 50, 26, 20)
    rotated = ndimage.rotate(ndimage.zoom(L_TEMPLATE * 1.0, 1.3, order=1), 130, order=1) > 0.5
    masks["template"][58:, 8:][: len(rotated), : rotated.shape[1]] = rotated
    return add_noise(0.7 - 0.4 * sum(masks.values())), masks


@pytest.mark.parametrize("name", ["circle", "rectangle", "template"])
def test_requested_shape_is_selected(four_shapes, name):
    image, masks = four_shapes
    mask = fg.select_shape(image, shape=L_TEMPLATE if name == "template" else name)
    assert mask.dtype == bool and compute_iou(mask, masks[name]) > 0.9


def test_table_has_the_pose_of_each_instance(four_shapes):
    image, masks = four_shapes
    shapes = fg.find_shapes(image, "ellipse")
    assert shapes.scores.tolist() == sorted(shapes.scores, reverse=True)
    circle, ellipse = sorted(shapes.table()[:2], key=lambda row: row["row"])
    actual = [ellipse[key] for key in ("row", "column", "width", "height", "angle")]
    np.testing.assert_allclose(actual, [88, 112, 60, 30, np.degrees(0.5)], atol=1.5)
    for name, row in ("circle", circle), ("ellipse", ellipse):
        mask = shapes.labels == row["label"]
        assert compute_iou(mask, masks[name]) > 0.9 and row["area"] == mask.sum()


@pytest.mark.parametrize("degrees", [0, 25])
def test_kanizsa_square(degrees):
    image, square = generate_kanizsa_square(110, 0.5, degrees)
    assert compute_iou(fg.select_shape(image, shape="rectangle"), square) > 0.9


def test_hidden_circle_of_unlike_parts_is_completed():
    rows, columns = np.indices((90, 110))
    circle = np.hypot(rows - 45, columns - 50) < 32
    image = np.where(circle, np.where(rows < 40, 0.3, 0.9), 0.6)
    image[22:68, 68:104] = 0.1
    assert compute_iou(fg.select_shape(add_noise(image), shape="circle"), circle) > 0.93


@pytest.mark.parametrize("t", [0, 0.6, 1])
def test_mask_follows_the_contour_of_an_imperfect_shape(t):
    offsets = np.add.outer(1j * np.arange(-50, 50), np.arange(-50, 50))
    expected = abs(offsets) < 36 + 2.5 * np.cos(3 * np.angle(offsets))
    assert compute_iou(abs(offsets) < 36, expected) < 0.92
    assert compute_iou(fg.select_shape(add_noise(expected), t, shape="circle"), expected) > 0.96


def test_all_coins_and_nothing_else():
    image = data.coins()
    bright, count = ndimage.label(ndimage.binary_fill_holes(image > 120))
    shapes = fg.find_shapes(image, "circle")
    coins = ndimage.map_coordinates(bright, shapes.outlines.T[:2], order=0)
    assert len(shapes) == len(set(coins) - {0}) == 24 < count
    assert (image[shapes.labels > 0] > 100).mean() > 0.9


def test_wells_inside_a_round_dish_are_kept():
    plate, wells = generate_plate(2, 2, 26, is_filled=True)
    image, wells = np.pad(plate, 20, constant_values=0.8), np.pad(wells, 20)
    image[np.hypot(*(np.indices(image.shape) - 59)) > 52] = 0.2
    shapes = fg.find_shapes(image, "circle")
    assert len(shapes) == 5
    for well in range(1, 5):
        label = np.median(shapes.labels[wells == well])
        assert compute_iou(shapes.labels == label, wells == well) > 0.85


def test_unions_and_gaps_of_cards_are_not_instances():
    rows, columns = np.indices((100, 130))
    shapes = fg.find_shapes(add_noise((rows % 45 >= 10) & (columns % 40 >= 10)), "rectangle")
    np.testing.assert_allclose(shapes.outlines[:, 2:4], [(35, 30)] * 6, atol=1.5)


def test_large_image_has_full_size_results():
    expected = draw_rectangle((600, 800), 250, 420, 400, 220, -35)
    shapes = fg.find_shapes(expected, "rectangle", max_count=1)
    np.testing.assert_allclose(shapes.outlines, [(250, 420, 400, 220, -35)], atol=2.5)
    assert compute_iou(shapes.labels == 1, expected) > 0.98


def test_transparent_pixels_are_excluded():
    rgba = np.zeros((60, 60, 4), np.uint8)
    rgba[(*draw.disk((30, 28), 20), 3)] = 255
    mask = fg.select_shape(rgba, shape="circle")
    assert compute_iou(mask, rgba[..., 3] > 0) > 0.95 and rgba[mask, 3].all()


def test_without_a_shape_a_real_object_is_selected():
    image = data.cell()[::4, ::4]
    assert compute_iou(fg.select_shape(image), ndimage.binary_fill_holes(image > 120)) > 0.8


@pytest.mark.parametrize("size", [(1, 1), (1, 30), (3, 2), (40, 50)])
@pytest.mark.parametrize("shape", [None, "rectangle"])
def test_blank_or_tiny_image_has_no_instance(size, shape):
    shapes = fg.find_shapes(np.ones(size), shape)
    assert shapes.labels.shape == size and not shapes.labels.any() and shapes.table() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "square"}, "shape must be one of 'circle'"),
        ({"shape": np.zeros((5, 5), bool)}, "empty template"),
        ({"shape": np.ones((5, 5, 3), bool)}, "2-D bool template"),
        ({"shape": np.arange(9).reshape(3, 3)}, "values other than 0"),
        ({"shape": np.eye(900, dtype=bool)}, "no part wider"),
        ({"shape": "circle", "orientation": 90}, "shape or orientation"),
        ({"orientation": np.inf}, "orientation must be"),
        ({"t": 2}, "t must be between"),
        ({"min_score": np.nan}, "min_score must be between"),
        ({"max_count": 0}, "max_count must be"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        fg.find_shapes(np.eye(9), **options)


def test_command_writes_every_instance(tmp_path, run_command):
    image, wells = generate_plate(1, 3, 30, is_filled=True)
    Image.fromarray(np.uint8(image * 255)).save(path := tmp_path / "plate.png")
    Image.fromarray(wells != 1).save(template := tmp_path / "dark-on-light.png")
    assert run_command("shape", path, "--shape", template, "--all", "-o", tmp_path / "out")[0] == 0
    mask, labels, overview = (
        np.asarray(Image.open(tmp_path / f"out/{name}.png"))
        for name in ("mask", "labels", "overview")
    )
    assert compute_iou(mask == 255, wells > 0) > 0.9 and (overview == (255, 200, 0)).all(-1).any()
    rows = list(csv.DictReader((tmp_path / "out/shapes.csv").read_text().splitlines()))
    assert [int(row["area"]) for row in rows] == np.bincount(labels.ravel())[1:].tolist()
    assert sorted(round(float(row["column"])) for row in rows) == [30, 60, 90]

    assert run_command("shape", path, "--shape", "circle", "-o", tmp_path / "best.png")[0] == 0
    assert ndimage.label(np.asarray(Image.open(tmp_path / "best.png")))[1] == 1
    status, _, errors = run_command("shape", path, "--shape", "disc", "-o", tmp_path)
    assert status == 1 and "--shape must be circle" in errors
