"""The figure of drawings with strokes: handwriting, cartoons and their holes."""

import numpy as np
import pytest
from helpers import compress_jpeg
from PIL import Image, ImageDraw

import figureground as fg


@pytest.mark.parametrize(("stroke_width", "is_scan"), [(5, False), (8, True)])
def test_handwriting_figure_is_the_ink_without_its_loops(stroke_width, is_scan):
    angle = np.linspace(0, 8 * np.pi, 600)
    points = np.column_stack([120 + 22 * angle + 60 * np.cos(angle), 180 + 90 * np.sin(angle)])
    ImageDraw.Draw(stroke := Image.new("L", (840, 360))).line(
        points.ravel().tolist(), 255, stroke_width, "curve"
    )
    alpha = np.asarray(stroke.reduce(3))[..., None] / 255
    image = alpha * [30, 30, 90] + (1 - alpha) * [240, 238, 230]
    if is_scan:
        noise = np.random.default_rng(0).normal(0, 3, alpha.shape)
        image = compress_jpeg(image * np.linspace(0.65, 1, 280)[:, None] + noise, 80)
    scene, expected = fg.segment(image), alpha[..., 0] > 0.5
    assert (scene.figure & expected).sum() / (scene.figure | expected).sum() > 0.8
    assert scene.objects.max() == 1


@pytest.mark.parametrize(("paper", "outline_width"), [("white", 3), ("skyblue", 1)])
def test_outlined_surfaces_are_figure_and_holes_are_ground(paper, outline_width):
    draw = ImageDraw.Draw(image := Image.new("RGB", (260, 200), paper))
    outline = {"outline": "black", "width": outline_width}
    draw.polygon([50, 80, 8, 120, 50, 160, 50, 142, 26, 120, 50, 98], "peachpuff", **outline)
    draw.rectangle((50, 75, 115, 180), paper, **outline)  # a shirt, beside an arm akimbo
    draw.ellipse((48, 10, 118, 80), "peachpuff", **outline)
    draw.ellipse((68, 28, 98, 58), paper, **outline)  # an eye
    draw.ellipse((80, 43, 86, 49), "black")
    draw.ellipse((150, 10, 240, 100), "orange", **outline)
    draw.ellipse((175, 35, 215, 75), paper, **outline)
    draw.ellipse((160, 115, 230, 185), **outline)  # a ring with no fill
    scene = fg.segment(np.asarray(image))
    shirt, eye, arm_gap, filled_ring_hole, thin_ring_hole = (
        (130, 80), (36, 83), (120, 42), (55, 195), (150, 195),
    )  # fmt: skip
    assert scene.figure[shirt] and scene.figure[eye] and scene.layers[shirt] > scene.layers[0, 0]
    assert not any(scene.figure[hole] for hole in (arm_gap, filled_ring_hole, thin_ring_hole))


def test_small_pale_parts_beside_dark_ones_are_figure():
    sprite = np.full((30, 30, 3), 255, np.uint8)
    sprite[4:7, 8:22], sprite[7:11, 10:20] = (40, 30, 20), (245, 215, 190)
    sprite[11:26, 11:14] = sprite[11:26, 16:19] = 20, 40, 120
    assert np.array_equal(fg.segment(sprite).figure, (sprite != 255).any(axis=-1))
