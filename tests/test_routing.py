"""How ``cues="auto"`` chooses the image type. No sample image of scikit-image trains the router."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import compress_jpeg, make_discs
from skimage import data, transform

import figureground as fg
from benchmarks import scenes
from benchmarks.cell_images import generate_touching_balls
from figureground.imaging.normalize import normalize_image
from figureground.models.store import get_bundled_models
from figureground.pipeline.segmenter import Segmenter
from figureground.segmentation import image_type

CELLS = generate_touching_balls((200, 240), 8)[0]


def estimate_probabilities(pixels, mask=None):
    image = normalize_image(pixels, None, None, mask)
    return image_type.estimate_image_type(get_bundled_models(), image, image).probabilities


def classify_pixels(pixels, mask=None):
    probabilities = estimate_probabilities(pixels, mask)
    assert sum(probabilities.values()) == pytest.approx(1)
    return max(probabilities, key=probabilities.get)


@pytest.mark.parametrize(
    "name",
    ["astronaut", "camera", "chelsea", "coffee", "coins", "grass", "gravel", "moon", "rocket"],
)
def test_sample_photos_are_photos(name):
    assert classify_pixels(getattr(data, name)()) == "photo"


def test_texture_is_a_photo_but_its_shuffled_pixels_are_blank():
    texture = transform.rescale(data.grass(), 0.6, anti_aliasing=False)
    shuffled = np.random.default_rng(0).permutation(texture.ravel()).reshape(texture.shape)
    assert (classify_pixels(texture), classify_pixels(shuffled)) == ("photo", "blank")


def test_brick_wall_is_not_cells():
    assert estimate_probabilities(data.brick())["cells"] < 0.5


def test_shapes_patterns_and_scans_are_drawings():
    images = [data.checkerboard(), data.horse(), data.page(), scenes.generate_staircase()[0]]
    images += [scenes.generate_overlapping_shapes(seed)[0] for seed in range(12)]
    assert list(map(classify_pixels, images)) == ["drawing"] * len(images)


def generate_petri_dish():
    radius = np.hypot(*(np.indices((200, 240)) - np.reshape([100, 120], (2, 1, 1))))[..., None]
    agar = np.add([150, 40, 30], CELLS.clip(0, 1)[..., None] * [90, 190, 170])
    return compress_jpeg(np.where(radius < 94, agar, np.where(radius < 98, 180, 20)), 85)


@pytest.mark.parametrize(
    "generate",
    [
        lambda: np.pad(400 + 150 * CELLS, (0, 120)),
        lambda: np.pad(CELLS, (0, 200))[..., None] * (0, 0.1, 1),
        lambda: 0.9 - np.pad(CELLS, (0, 200))[..., None] * (0.5, 0.7, 0.2),
        generate_petri_dish,
    ],
    ids=["zero padding", "blue corner", "stained corner", "dish"],
)
def test_framed_and_stained_fields_are_cells(generate):
    assert classify_pixels(generate()) == "cells"


def test_only_pixels_inside_the_mask_decide():
    image, mask = data.camera() / 255, np.zeros((512, 512), bool)
    image[:200, :240], mask[:200, :240] = CELLS, True
    assert (classify_pixels(image, mask), classify_pixels(image, ~mask)) == ("cells", "photo")


@pytest.mark.parametrize(
    ("noise", "vignetting", "quality"), [(2, 0, 70), (0, 0.1, 40), (6, 0.3, 90)]
)
def test_blank_jpeg_is_one_segment_with_no_objects(noise, vignetting, quality):
    y, x = np.indices((160, 200, 1))[:2] / 100 - 1
    image = (1 - vignetting * (x * x + y * y) / 2) * [215, 205, 200]
    image += np.random.default_rng(0).normal(0, noise, image.shape)
    scene = fg.segment(compress_jpeg(image, quality))
    assert scene.routing.image_type == "blank"
    assert (scene.labels.max(), scene.objects.max()) == (1, 0)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_one_small_mark_is_not_blank(noise):
    image = np.random.default_rng(0).normal(0, noise, (400, 500))
    image[300:310, 70:80] += 1
    assert estimate_probabilities(image)["blank"] < 0.1


@pytest.mark.parametrize(("pixels", "expected"), [(CELLS, "cells"), (data.camera(), "photo")])
def test_networks_decide_if_the_router_is_unsure(monkeypatch, pixels, expected):
    tied_logits = np.array([0.0, -20, 0, -20])
    monkeypatch.setattr(image_type, "predict_class_logits", lambda *_: tied_logits)
    assert classify_pixels(pixels) == expected


def test_confidence_includes_the_probability_of_the_type():
    segmenter = Segmenter.from_models()
    features = segmenter.encode_image(normalize_image(make_discs(2)[0], None, None, None))
    certain, doubtful = (
        segmenter.segment_features(
            replace(features, routing=features.routing._replace(probability=probability))
        )
        for probability in (1, 0.6)
    )
    assert certain.confidence > 0.9 and doubtful.confidence == pytest.approx(
        0.6 * certain.confidence
    )
