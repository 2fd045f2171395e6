"""Tests of ``cutout`` on composites with known alpha and colours."""

import io

import numpy as np
import pytest
from imagecodecs import png_decode, png_encode
from PIL import Image, ImageCms, ImageDraw
from skimage import data

from figureground.api.cutout import cutout
from figureground.io.images.png import encode_png
from figureground.io.images.reader import read_rgba

ORANGE, BLUE = np.array([220, 130, 40]), np.array([30, 90, 200])
Y, X = np.indices((160, 200))
RADIUS = np.hypot(Y - 80, X - 100)
DISC_MASK = RADIUS < 50


def composite_colours(alpha, foreground=ORANGE, background=BLUE):
    return np.rint(alpha[..., None] * foreground + (1 - alpha[..., None]) * background).astype(
        np.uint8
    )


def get_alpha(rgba):
    return rgba[..., 3] / np.iinfo(rgba.dtype).max


@pytest.fixture(scope="module")
def fur_alpha():
    rng, canvas = np.random.default_rng(0), Image.new("L", (800, 640))
    draw = ImageDraw.Draw(canvas)
    draw.circle((400, 320), 190, 255)
    for angle, length in zip(rng.uniform(0, 7, 700), rng.uniform(195, 230, 700), strict=True):
        draw.line([400, 320, 400 + length * np.cos(angle), 320 + length * np.sin(angle)], 255)
    return np.asarray(canvas.reduce(4)) / 255


def test_fur_alpha_is_recovered_without_background_colour(fur_alpha):
    gradient = BLUE + (X - Y)[..., None] / 5
    rgba, mask = (
        cutout(composite_colours(fur_alpha, background=gradient), fur_alpha > 0.5),
        fur_alpha > 0.5,
    )
    assert np.mean((get_alpha(rgba) - fur_alpha) ** 2) < 0.1 * np.mean((mask - fur_alpha) ** 2)
    translucent = (fur_alpha > 0.3) & (fur_alpha < 0.7)
    assert abs(rgba[translucent][:, :3] - ORANGE).mean() < 12  # the input's error is 65


def test_sharp_edge_is_unchanged():
    image = composite_colours(DISC_MASK)
    assert np.array_equal(
        cutout(image, DISC_MASK), np.dstack([image, 0 * X + 255]) * DISC_MASK[..., None]
    )


def test_edge_between_photos_remains_sharp():
    image = composite_colours(
        DISC_MASK, data.astronaut()[60:220, 120:320], data.coffee()[:160, :200]
    )
    rgba = cutout(image, DISC_MASK)
    assert abs(get_alpha(rgba) - DISC_MASK)[abs(RADIUS - 50) < 2].mean() < 0.03
    assert np.array_equal(rgba[RADIUS < 38][:, :3], image[RADIUS < 38])
    assert not rgba[RADIUS > 63].any()


def test_anti_aliased_edge_between_textures_is_crisp():
    expected = np.clip(50.5 - RADIUS, 0, 1)
    image = composite_colours(expected, data.coffee()[:160, 300:500], data.chelsea()[:160, :200])
    error = abs(get_alpha(cutout(image, DISC_MASK)) - expected)
    assert error[abs(RADIUS - 50) > 1.5].max() < 0.15
    assert error.sum() < 0.7 * abs(DISC_MASK - expected).sum()


@pytest.mark.parametrize("radius_error", [-2, 2])
def test_small_boundary_error_is_corrected(radius_error):
    assert (
        abs(
            get_alpha(cutout(composite_colours(DISC_MASK), 50 + radius_error > RADIUS)) - DISC_MASK
        ).max()
        < 0.1
    )


@pytest.mark.parametrize(
    "orange_mask",
    [DISC_MASK | (X > 154), DISC_MASK & ((RADIUS > 46) | (X < 100))],
    ids=["foreground-coloured neighbour", "background-coloured patch"],
)
def test_mask_determines_alpha_for_ambiguous_colours(orange_mask):
    assert (
        abs(get_alpha(cutout(composite_colours(orange_mask), DISC_MASK)) - DISC_MASK).max() < 0.05
    )


def test_large_image_is_matted_at_full_resolution():
    y, x = np.ogrid[:1501, :2002]
    expected_alpha = np.clip(500 - np.hypot(y - 750, x - 1000), 0, 1).astype(np.float32)
    coarse_mask = (expected_alpha[3::7, 3::7] > 0.5).repeat(7, 0).repeat(7, 1)
    mask = np.pad(coarse_mask, ((0, 3), (0, 0)))
    expected_alpha[100, 300:1700] = mask[100, 300:1700] = 1  # a one-pixel line
    rgba = cutout(composite_colours(expected_alpha), mask)
    assert abs(get_alpha(rgba) - expected_alpha).max() < 0.15
    assert abs(rgba[expected_alpha > 0.5][:, :3] - ORANGE).mean() < 1


def test_input_alpha_is_preserved(tmp_path):
    logo = np.dstack([composite_colours(X > 100), np.uint8(np.clip(50 - RADIUS, 0, 10) * 20)])
    Image.fromarray(logo).save(tmp_path / "logo.png")
    for image in (logo, tmp_path / "logo.png"):
        assert np.array_equal(cutout(image, DISC_MASK), logo * (logo[..., 3:] > 0))
        assert np.array_equal(cutout(image, X > 100)[..., 3], logo[..., 3] * (X > 100))


@pytest.mark.parametrize("scale", [257, 16])
def test_uint16_precision_is_preserved(tmp_path, fur_alpha, scale):
    image_uint16 = composite_colours(fur_alpha).astype(np.uint16) * scale + 1
    (tmp_path / "deep.png").write_bytes(png_encode(image_uint16))
    rgba = png_decode(encode_png(cutout(tmp_path / "deep.png", fur_alpha > 0.5)))
    assert np.array_equal(rgba[RADIUS < 30][:, :3], image_uint16[RADIUS < 30])
    assert (
        abs(
            get_alpha(rgba) - get_alpha(cutout(composite_colours(fur_alpha), fur_alpha > 0.5))
        ).max()
        < 0.01
    )


@pytest.mark.parametrize(
    ("image", "expected_pixel"),
    [
        (np.uint8(DISC_MASK * 90), [90, 90, 90, 255]),
        (DISC_MASK, [255] * 4),
        (DISC_MASK * 90, [90, 90, 90, 255]),
        (DISC_MASK * 0.2, [13107, 13107, 13107, 65535]),
        (DISC_MASK * 7.0 - 3, [65535] * 4),
        ((DISC_MASK * 900).astype(">u2"), [900, 900, 900, 65535]),
        (np.dstack([DISC_MASK * 1.0, 0 * X + 0.2]), [65535, 65535, 65535, 13107]),
        (np.asfortranarray(composite_colours(DISC_MASK)), [*ORANGE, 255]),
    ],
)
def test_dtypes_and_layouts_are_converted_without_mutation(image, expected_pixel):
    original = image.copy()
    assert np.array_equal(
        cutout(image, DISC_MASK.astype(np.uint8) * 255), DISC_MASK[..., None] * expected_pixel
    )
    assert np.array_equal(image, original)


def test_nan_and_masked_pixels_are_transparent():
    for image in (np.where(X == 100, np.nan, DISC_MASK), np.ma.array(DISC_MASK * 9, mask=X == 100)):
        assert np.array_equal(get_alpha(cutout(image, DISC_MASK)), DISC_MASK & (X != 100))


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (2, 2)])
def test_minimal_image_sizes_preserve_the_mask(shape):
    mask = np.arange(np.prod(shape)).reshape(shape) < 2
    assert np.array_equal(get_alpha(cutout(composite_colours(mask), mask)), mask)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_icc_profile_is_preserved(tmp_path, mode):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    if mode == "L":
        profile = profile[:16] + b"GRAY" + profile[20:]
    Image.fromarray(composite_colours(DISC_MASK)).convert(mode).save(
        tmp_path / "a.jpg", icc_profile=profile
    )
    rgba, loaded_profile = read_rgba(tmp_path / "a.jpg")
    decoded = Image.open(io.BytesIO(encode_png(cutout(rgba, DISC_MASK), loaded_profile)))
    assert (decoded.mode, decoded.info["icc_profile"]) == (mode + "A", profile)
    assert np.array_equal(decoded.convert("RGBA"), cutout(rgba, DISC_MASK))


def test_empty_cutout_emits_a_warning():
    with pytest.warns(UserWarning, match="empty"):
        assert not cutout(composite_colours(DISC_MASK), X < 0).any()


@pytest.mark.parametrize(
    ("image", "mask", "message"),
    [
        (composite_colours(DISC_MASK), DISC_MASK.T, "mask has shape"),
        (composite_colours(DISC_MASK), np.where(DISC_MASK, np.nan, 0), "NaN"),
        (np.zeros((8, 8, 8)), np.ones((8, 8, 8)), "2-D grey or RGB"),
    ],
)
def test_invalid_input_raises_value_error(image, mask, message):
    with pytest.raises(ValueError, match=message):
        cutout(image, mask)
