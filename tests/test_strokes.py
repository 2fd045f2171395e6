"""Masks and scribbles with antialiasing, feathering and JPEG noise."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.metrics import compute_iou
from figureground.io.images.maps import read_mask, read_seeds

Y, X = np.indices((150, 200))
DISC = np.hypot(Y - 75, X - 100) < 55
PATHS = [[(60, 90), (700, 60), (740, 300)], [(300, 300), (450, 340)], [(80, 520), (600, 480)]]
GREYS = [(90,) * 3, (170,) * 3, (255,) * 3]
COLOURS = [(0, 0, 255), (0, 200, 0), (255, 0, 0)]


def draw_strokes(colours, background, width, resample=Image.LANCZOS):
    """Return an image of three antialiased strokes, and each stroke's coverage of each pixel."""

    def draw_canvas(mode, fill, line_colours):
        canvas = Image.new(mode, (800, 600), fill)
        for points, colour in zip(PATHS, line_colours, strict=True):
            ImageDraw.Draw(canvas).line(points, colour, 4 * width)
        return canvas

    coverages = [
        draw_canvas("L", 0, (255 * one_hot).tolist()).reduce(4) for one_hot in np.eye(3, dtype=int)
    ]
    image = draw_canvas("RGBA"[: len(background)], background, colours).resize((200, 150), resample)
    return image, np.stack(coverages) / 255


@pytest.mark.parametrize("quality", [40, 75, 95])
@pytest.mark.parametrize("mask", [DISC, ~DISC])
def test_jpeg_mask(tmp_path, quality, mask):
    Image.fromarray(np.uint8(mask * 255)).save(path := tmp_path / "m.jpg", quality=quality)
    assert compute_iou(read_mask(path), mask) > 0.999


@pytest.mark.parametrize("blur", [1, 4, 10])
def test_feathered_mask_is_thresholded_at_half(tmp_path, blur):
    soft = Image.fromarray(np.uint8(DISC * 255)).filter(ImageFilter.GaussianBlur(blur))
    Image.merge("LA", [soft.point(lambda _: 9), soft]).save(tmp_path / "alpha.png")
    soft.save(tmp_path / "grey.png")
    for path in tmp_path.iterdir():
        assert compute_iou(read_mask(path), np.asarray(soft) > 127) > 0.98


def test_hard_masks_are_exact(tmp_path, photo):
    tifffile.imwrite(tmp_path / "tifffile.tif", DISC)
    for name in ("pillow.tif", "a.pbm", "a.png"):
        Image.fromarray(DISC).save(tmp_path / name)
    Image.fromarray(DISC).save(tmp_path / "fax.tif", compression="group4", tiffinfo={262: 0})
    Image.fromarray(np.uint8(DISC * (1 + X // 20 * 25))).save(tmp_path / "labels.png")
    masked_photo = np.asarray(Image.fromarray(photo).resize((200, 150))).clip(1) * DISC[..., None]
    Image.fromarray(masked_photo).save(tmp_path / "photo on black.png")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_mask(path), DISC), path.name


def test_hard_labels_keep_their_values(tmp_path):
    pgm_labels = np.uint8(DISC * (1 + X // 100))
    (tmp_path / "a.pgm").write_bytes(b"P5 200 150 2\n" + pgm_labels.tobytes())
    assert np.array_equal(read_seeds(tmp_path / "a.pgm"), pgm_labels)
    png_labels = np.zeros((150, 200), np.uint8)
    png_labels[5::10, 5::12] = np.arange(1, 256).reshape(15, 17)
    Image.fromarray(png_labels).save(tmp_path / "a.png")
    assert np.array_equal(read_seeds(tmp_path / "a.png"), png_labels)


@pytest.mark.parametrize("width", [2, 5, 14])
@pytest.mark.parametrize(
    ("colours", "background", "name"),
    [
        (GREYS, (0, 0, 0), "a.png"),
        (GREYS, (0, 0, 0), "a.jpg"),
        (COLOURS, (0, 0, 0), "a.png"),
        (COLOURS, (0, 0, 0), "a.jpg"),
        (COLOURS, (0, 0, 0), "a.gif"),
        (COLOURS, (255, 255, 255), "a.png"),
        (COLOURS, (255, 255, 255), "a.jpg"),
        ([(0, 0, 0), *COLOURS[1:]], (0, 0, 0, 0), "a.png"),
    ],
)
def test_soft_strokes_have_one_label_for_each_colour(tmp_path, colours, background, name, width):
    image, coverages = draw_strokes(colours, background, width)
    image.save(tmp_path / name, quality=85)
    seeds = read_seeds(tmp_path / name)
    labels = np.unique(seeds)[1:]
    assert len(labels) == 3
    for label, coverage in zip(labels, coverages, strict=True):
        assert compute_iou(seeds == label, coverage >= 0.5) > (0.8 if width > 2 else 0.5)


def test_strokes_that_touch_keep_separate_labels(tmp_path):
    canvas = np.zeros((600, 800), np.uint8)
    canvas[280:320, 100:700], canvas[100:500, 380:420] = 128, 255
    Image.fromarray(canvas).rotate(10).reduce(4).save(tmp_path / "a.png")
    assert np.unique(read_seeds(tmp_path / "a.png")).tolist() == [0, 128, 255]


def test_thin_strokes_that_cross_keep_separate_labels(tmp_path):
    canvas = np.zeros((600, 800, 3), np.uint8)
    canvas[297:303, 100:700, 1], canvas[100:500, 397:403] = 200, (255, 0, 0)
    Image.fromarray(canvas).rotate(10).reduce(4).save(tmp_path / "a.png")
    seeds = read_seeds(tmp_path / "a.png")
    assert [np.unique(part).tolist() for part in (seeds[:, :80], seeds[:50])] == [[0, 1], [0, 2]]
    assert seeds.max() == 2


def test_strokes_saved_with_the_photo_are_rejected(tmp_path, photo):
    for name in ("a.png", "a.jpg"):
        Image.fromarray(photo).save(tmp_path / name)
        with pytest.raises(ValueError, match=r"colours|a photo"):
            read_seeds(tmp_path / name)
