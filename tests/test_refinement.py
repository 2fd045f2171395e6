"""The refiner, on a composite whose mask is known, and the masks to which it applies."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import figureground as fg
from benchmarks.cell_images import generate_touching_balls
from benchmarks.metrics import compute_iou
from figureground.editing.refinement import refine_mask
from figureground.imaging.colour_histograms import compute_colour_evidence
from figureground.imaging.rgba import convert_to_rgba
from figureground.models import download
from figureground.models.store import get_bundled_models
from figureground.pipeline import cutout as cutout_pipeline


@pytest.fixture(scope="module")
def horse():
    """Return a horse's silhouette, filled with a photo of fur, on grass; and its mask."""
    mask = np.pad(~data.horse(), 50)
    fur = np.asarray(Image.fromarray(data.chelsea()[:100, 150:300]).resize(mask.shape[::-1]))
    grass = data.grass()[: mask.shape[0], : mask.shape[1], None] * [0.3, 0.7, 0.3]
    return convert_to_rgba(np.uint8(np.where(mask[..., None], fur, grass))), mask


def make_blocky_mask(mask, side):
    return (ndimage.uniform_filter(mask * 1.0, side)[side // 2 :: side, side // 2 :: side] > 0.5)[
        np.ix_(*(np.minimum(np.arange(size) // side, size // side - 1) for size in mask.shape))
    ]


@pytest.mark.parametrize("use_backbone", [True, False])
def test_a_blocky_outline_moves_to_the_true_one(horse, use_backbone):
    rgba, expected = horse
    rough = make_blocky_mask(expected, 10)
    refined = refine_mask(get_bundled_models(), rgba, rough, use_backbone, None)
    assert (refined != expected).sum() < 0.6 * (rough != expected).sum()
    assert not refined[ndimage.distance_transform_edt(~expected) > 15].any()


def test_twelve_bits_in_sixteen_give_the_same_mask(horse):
    rgba, expected = horse
    masks = [
        refine_mask(get_bundled_models(), pixels, make_blocky_mask(expected, 10), False, None)
        for pixels in (rgba, convert_to_rgba(rgba[..., :3] * np.uint16(16)))
    ]
    assert compute_iou(*masks) > 0.99


def test_the_command_and_the_library_give_the_same_cutout(tmp_path, photo, run_command):
    Image.fromarray(photo).save(tmp_path / "a.png")
    run_command("cutout", tmp_path / "a.png", "-o", tmp_path / "out")
    expected = fg.cutout(photo)
    assert np.array_equal(Image.open(tmp_path / "out/a.png"), expected)
    assert np.array_equal(expected, fg.cutout(photo, fg.segment(photo).figure))


def test_a_mask_is_refined_offline_without_a_download(photo, monkeypatch):
    monkeypatch.setattr(download, "fetch_weights", lambda: pytest.fail("a download started"))
    monkeypatch.setattr(download, "is_cached", lambda: False)
    figure = fg.segment(photo, cues="learned").figure
    assert 0.7 < compute_iou(fg.cutout(photo, figure)[..., 3] > 127, figure) < 1


def test_exact_masks_the_classic_cue_and_masked_images_are_not_refined(horse, photo, monkeypatch):
    monkeypatch.setattr(cutout_pipeline, "refine_mask", lambda *_: pytest.fail("it was refined"))
    rgba, expected = horse
    assert compute_iou(fg.cutout(rgba, expected)[..., 3] > 127, expected) > 0.998
    mask = np.indices(photo.shape[:2])[1] > 20
    fg.cutout(photo, scene=fg.segment(photo, cues="classic"))
    assert not fg.cutout(photo, scene=fg.segment(photo, mask=mask))[~mask].any()


@pytest.mark.parametrize("passes_scene", [False, True])
def test_refinement_keeps_a_narrow_correction(photo, scene, passes_scene):
    depth = ndimage.distance_transform_edt(scene.figure)
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    mask = scene.figure.copy()
    mask[row - 4 : row + 5, column - 4 : column + 5] = False
    alpha = fg.cutout(photo, mask, scene=scene if passes_scene else None)[..., 3]
    assert alpha[row, column] < 128


def test_a_scene_of_another_size_is_rejected(photo, scene):
    with pytest.raises(ValueError, match="scene has shape"):
        fg.cutout(photo[1:], scene.figure[1:], scene=scene)


def test_colour_evidence_finds_the_background_inside_a_mask(horse):
    rgba, expected = horse
    mask = ndimage.maximum_filter(expected, 15)
    rgb = np.ascontiguousarray(np.moveaxis(rgba[..., :3], -1, 0) / np.float32(255))
    rows, columns = np.int32(np.nonzero(mask))
    evidence = compute_colour_evidence(rgb, mask, rows, columns)
    assert np.mean((evidence > 0.5) == expected[mask]) > 0.97 > 0.85 > expected[mask].mean()


def test_a_cutout_does_not_change_the_outlines_of_cells(tmp_path, run_command):
    cells = ndimage.gaussian_filter(generate_touching_balls((96, 96), seed=0)[0], 1)
    Image.fromarray(pixels := np.uint8(cells.clip(0, 1) * 255)).save(tmp_path / "a.png")
    run_command(
        "segment", tmp_path / "a.png", "--cues", "cells", "--cutout", "-o", tmp_path / "out"
    )
    alpha = np.asarray(Image.open(tmp_path / "out/a/cutout.png"))[..., -1]
    assert np.array_equal(alpha, 255 * fg.segment(pixels, cues="cells").figure)
    assert np.array_equal(fg.cutout(pixels, alpha)[..., 3], alpha)
