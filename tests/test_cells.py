"""The cells cue."""

import numpy as np
import pytest
from scipy import ndimage

import figureground as fg
from benchmarks.cell_images import compute_object_f1, generate_touching_balls

SEEDS = range(3)
RAMP = np.linspace(0, 1, 240)
MODALITIES = {
    "12-bit": lambda image: np.uint16(400 + 300 * image),
    "inverted": lambda image: 1 - image,
    "uneven illumination": lambda image: image * (0.4 + RAMP) + 2 * RAMP**2,
    "blue": lambda image: image[..., None] * (0, 0.1, 1),
    "stained": lambda image: 0.9 - image[..., None] * (0.5, 0.7, 0.2),
    "two channels": lambda image: np.dstack([image, 3 - 0.5 * image]),
    "hot pixel": lambda image: np.where(image == image.max(), 1000, image),
}


@pytest.fixture(scope="module", params=SEEDS)
def cell_image(request):
    """An image and its true labels."""
    return generate_touching_balls((200, 240), 8, seed=request.param)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("radius", [6, 10, 22, 50])
def test_touching_cells_of_any_size_are_split(radius, seed):
    image, truth = generate_touching_balls((16 * radius + 1, 16 * radius + 35), radius, seed=seed)
    assert ndimage.label(truth)[1] < 0.7 * truth.max()
    scene = fg.segment(image)
    assert scene.cues == "cells" and compute_object_f1(scene.objects, truth) > 0.95
    assert np.array_equal(scene.figure, scene.objects > 0)
    assert np.array_equal(scene.figure, scene.layers > 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_cells_with_diameter_of_six_pixels(seed):
    y, x = np.indices((160, 160)) % 16
    truth = ndimage.label(np.hypot(y - 8, x - 8) < 3.1)[0]
    noise = np.random.default_rng(seed).normal(0, 0.05, truth.shape)
    image = ndimage.gaussian_filter(1.0 * (truth > 0), 0.7) + noise
    assert compute_object_f1(fg.segment(image).objects, truth) > 0.95


@pytest.mark.parametrize("modality", MODALITIES)
def test_cells_are_found_in_any_modality(cell_image, modality):
    image, truth = cell_image
    scene = fg.segment(np.atleast_3d(MODALITIES[modality](image)), channel_axis=-1)
    assert scene.cues == "cells" and compute_object_f1(scene.objects, truth) > 0.93


def test_large_image_is_not_downsampled(cell_image):
    image, truth = cell_image
    scene = fg.segment(np.tile(image, (6, 5)))
    assert scene.objects.max() == pytest.approx(30 * truth.max(), rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spacing", [(1, 1, 1), (1.5, 0.5, 0.5)])
def test_touching_cells_in_volume_are_split(spacing, seed):
    shape = round(48 * spacing[1] / spacing[0]), 72, 72
    image, truth = generate_touching_balls(shape, 8 * spacing[1], spacing, seed=seed)
    assert compute_object_f1(fg.segment(image, spacing=spacing).objects, truth) >= 0.95


def test_mask_excludes_cells(cell_image):
    image, truth = cell_image
    mask = np.indices(truth.shape)[1] < 130
    scene = fg.segment(np.where(mask, image, np.nan), mask=mask)
    assert not scene.labels[~mask].any() and compute_object_f1(scene.objects, truth * mask) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (3, 90), (300, 240), (20, 64, 64)])
@pytest.mark.parametrize(("noise", "seed"), [(0, 0), *((n, s) for n in (0.3, 5) for s in SEEDS)])
def test_blank_image_has_no_objects(shape, noise, seed):
    illumination = 100 + noise * np.linspace(0, 8, shape[-1])
    image = np.random.default_rng(seed).normal(illumination, noise, shape).round()
    assert not fg.segment(image, cues="cells", spacing=(1,) * len(shape)).objects.any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cell_count", [0, 2])
def test_vignetting_is_not_a_cell(cell_count, seed):
    y, x = np.indices((512, 512)) - 256
    illumination = 40 + 60 * np.exp(-(x * x + y * y) / 250**2)
    cells = sum(np.hypot(y - 90 * index, x + 60) < 8 for index in range(cell_count))
    image = np.random.default_rng(seed).poisson(illumination * (1 + 2 * cells))
    assert fg.segment(image, cues="cells").objects.max() == cell_count
