"""``measure``, against scikit-image's ``regionprops`` and exact values."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops

import figureground as fg

SHAPE_NAMES = "axis_major_length", "axis_minor_length", "solidity"


@pytest.mark.parametrize(
    ("shape", "spacing"), [((600, 250), (0.3, 0.5)), ((12, 40, 50), (2, 0.3, 0.5))]
)
def test_measurements_match_regionprops(shape, spacing):
    rng = np.random.default_rng(0)
    blobs = ndimage.binary_opening(ndimage.gaussian_filter(rng.normal(size=shape), 2) > 0.07)
    labels = 2 * (ndimage.label(blobs)[0] % 25)  # sparse labels, some with several pieces
    image = rng.integers(0, 60_000, (2, *shape), np.uint16)
    rows = fg.measure(labels, image, spacing=spacing, channel_axis=0)
    regions = regionprops(labels, np.moveaxis(image, 0, -1), spacing=spacing)
    assert len(rows) > 8
    for row, region in zip(rows, regions, strict=True):
        expected = region.label, region.num_pixels, region.bbox
        assert (row["object"], row["area"], row["box"]) == expected
        actual = [row[name] for name in ("size", *"zyx"[-len(spacing) :], "mean_0", "mean_1")]
        assert actual == pytest.approx([region.area, *region.centroid, *region.intensity_mean])
        assert row["sum_1"] == image[1][labels == region.label].sum()
        for name in SHAPE_NAMES:
            assert row[name] == pytest.approx(region[name])


@pytest.mark.parametrize("seed", range(4))
def test_shapes_of_pixels_lines_and_noise_match_regionprops(seed):
    rng = np.random.default_rng(seed)
    labels = ndimage.label(rng.random((40, 50)) < 0.35 + 0.1 * seed)[0]
    labels[:8] = rng.integers(1000, 1003, (8, 50))  # objects that touch and interleave
    rows = fg.measure(labels, labels, spacing=0.5)
    for row, region in zip(rows, regionprops(labels, spacing=0.5), strict=True):
        for name in (*SHAPE_NAMES, "eccentricity", "perimeter"):
            assert row[name] == pytest.approx(region[name], abs=1e-6)


def test_perimeter_of_a_rectangle_with_unequal_spacing():
    (row,) = fg.measure(np.ones((11, 31), bool), np.ones((11, 31)), spacing=(3, 0.5))
    assert row["perimeter"] == pytest.approx(2 * (10 * 3 + 30 * 0.5))


def test_object_in_one_plane_of_a_volume_has_the_solidity_of_that_plane():
    labels = np.pad(np.tri(7, dtype=int) * (np.arange(7) != 2), 1)
    (row,) = fg.measure(labels[None], labels[None])
    assert row["solidity"] == pytest.approx(regionprops(labels)[0].solidity)
    assert row["axis_minor_length"] == 0 and "perimeter" not in row


def test_values_outside_the_objects_have_no_effect():
    (row,) = fg.measure([[0, 0, 1, 1, 0]], [[np.inf, -np.inf, 2, 3, np.nan]])
    assert (row["sum_0"], row["mean_0"]) == (5, 2.5)


@pytest.mark.parametrize("shape", [(4, 4), (2, 4, 4)])
def test_empty_labels_give_no_rows(shape):
    assert fg.measure(np.zeros(shape, int), np.ones(shape)) == []


def test_mismatched_image_is_rejected():
    with pytest.raises(ValueError, match=r"\(4, 4\)"):
        fg.measure(np.ones((4, 4), int), np.ones((4, 5)))
