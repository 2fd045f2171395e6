"""``figureground cutout``: file names, resumption, backgrounds and formats."""

import json
import os
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from batch_files import read_pixels, read_tree, start_command
from PIL import Image, ImageCms

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.apps.cli import cutout as cutout_command
from figureground.imaging.compositing import composite_over, compute_crop_box
from figureground.imaging.depth_blur import blur_background

ROWS, COLUMNS = np.indices((72, 96))
DISC = np.hypot(ROWS - 30, COLUMNS - 40) < 18
PHOTO = np.where(DISC[..., None], np.uint8([200, 30, 30]), np.uint8([90, 160, 220]))


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cut_out(run_command):
    """Run the command, and return each result's status and relative output path."""

    def run_cutout(*arguments):
        status, output, errors = run_command("cutout", "--json", *arguments)
        assert status == 0, errors
        results = map(json.loads, output.splitlines())
        return [(r["status"], r["output"] and os.path.relpath(r["output"])) for r in results]

    return run_cutout


def write_photo(name, pixels=PHOTO, **settings):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, **settings)
    return Path(name)


def test_one_file_for_each_input(cut_out):
    for name in ("a.jpg", "a.png", "b.v2.webp", "sub/a.png"):
        write_photo(f"in/{name}")
    expected = ["out/a-jpg.png", "out/a-png.png", "out/b.v2.png", "out/sub/a.png"]
    for status in ("done", "current"):
        assert cut_out("in", "-o", "out") == [(status, name) for name in expected]
    assert cut_out("in/a.jpg", "-o", "out") == [("current", "out/a-jpg.png")]
    assert all(compute_iou(read_pixels(name)[..., 3] > 127, DISC) > 0.9 for name in expected)
    assert np.array_equal(read_pixels("out/a-png.png"), fg.cutout(PHOTO, fg.segment(PHOTO).figure))


def test_changes_are_recomputed_and_moves_are_not(cut_out):
    write_photo("in/a.png")
    cut_out("in")
    Path("in").rename("moved")
    assert cut_out("moved") == [("current", "cutouts/a.png")]
    write_photo("moved/a.png", PHOTO[::-1])
    assert cut_out("moved") == cut_out("moved", "--crop") == [("done", "cutouts/a.png")]
    Path("cutouts/a.png").unlink()
    assert cut_out("moved", "--crop") == [("done", "cutouts/a.png")]


def test_inputs_and_foreign_files_are_not_overwritten(cut_out):
    write_photo("a.png"), write_photo("b.jpg")
    Path("a-png.png").mkdir()
    before = read_tree(Path())
    for status in ("done", "current"):
        assert cut_out(".", "-o", ".") == [(status, "a-png-2.png"), (status, "b.png")]
    assert cut_out("b.jpg", "b.png", "-o", ".") == [("current", "b.png")]
    assert cut_out("b.jpg", "-o", ".", "--format", "jpg") == [("done", "b-jpg.jpg")]
    background = Path("b.png").read_bytes()
    assert cut_out("b.jpg", "-o", ".", "--background", "b.png") == [("done", "b-jpg.png")]
    assert (before | {"b.png": background}).items() <= read_tree(Path()).items()


def test_edited_cutout_is_not_overwritten(cut_out):
    cut_out(write_photo("a.jpg"))
    Path("cutouts/a.png").write_text("edited")
    assert cut_out("a.jpg") == [("current", "cutouts/a.png")]
    for status in ("done", "current"):
        assert cut_out("a.jpg", "--crop") == [(status, "cutouts/a-jpg.png")]
    assert Path("cutouts/a.png").read_text() == "edited"


def test_summary_lists_uncertain_empty_and_failed_images(run_command, monkeypatch):
    write_photo("in/a.png"), write_photo("in/blank.png")
    monkeypatch.setattr(cutout_command, "REVIEW_CONFIDENCE", 0)
    assert "Review" not in run_command("cutout", "in")[1]
    write_photo("in/blank.png", np.full_like(PHOTO, 99))
    Path("in/corrupt.jpg").write_text("not an image")
    monkeypatch.setattr(cutout_command, "REVIEW_CONFIDENCE", 1.01)
    for totals in ("1 processed, 1 up to date, 1 failed", "0 processed, 2 up to date, 1 failed"):
        status, output, errors = run_command("cutout", "in")
        review, empty = output.split("Review 1 cut-out")[1].split("No subject was found in 1 image")
        assert "a.png" in review and "blank.png" in empty and totals in empty
        assert status == 1 and "corrupt.jpg" in errors and not Path("cutouts/blank.png").exists()


def test_workers_match_a_serial_run(cut_out):
    for index in range(8):
        write_photo(f"in/{index}.png", np.roll(PHOTO, index, axis=1))
    process = start_command(
        "cutout", "in", "-o", "parallel", "--background", "teal", OMP_NUM_THREADS="2"
    )
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    cut_out("in/7.png", "-o", "serial", "--background", "teal")
    assert len(list(Path("parallel").glob("*.png"))) == 8
    assert np.allclose(read_pixels("parallel/7.png"), read_pixels("serial/7.png"), atol=1)


@pytest.mark.parametrize(
    ("arguments", "name", "expected_corner"),
    [
        (["--format", "jpeg"], "a.jpg", (255, 255, 255)),
        (["--format", "jpeg", "--background", "#00ff00"], "a.jpg", (0, 255, 0)),
        (["--format", "webp", "--background", "black"], "a.webp", (0, 0, 0)),
        (["--background", "wide.png"], "a.png", (10, 20, 30, 255)),
        (["--blur"], "a.png", (90, 160, 220, 255)),
    ],
)
def test_backgrounds_and_formats(cut_out, arguments, name, expected_corner):
    wide = np.full((10, 100, 3), 255, np.uint8)
    wide[:, 30:70] = 10, 20, 30  # only the centre is visible, unless the image is stretched
    write_photo("wide.png", wide)
    cut_out(write_photo("a.png"), *arguments)
    pixels = read_pixels(Path("cutouts", name))
    np.testing.assert_allclose(pixels[-1, -1], expected_corner, atol=3)
    np.testing.assert_allclose(pixels[30, 40, :3], PHOTO[30, 40], atol=3)


def test_mask_and_webp_have_the_alpha_of_the_png(cut_out):
    cut_out(write_photo("a.png")), cut_out("a.png", "--format", "webp")
    cut_out("a.png", "--mask-only", "-o", "masks")
    expected = read_pixels("cutouts/a.png")[..., 3]
    assert np.array_equal(read_pixels("masks/a.png"), expected)
    assert np.array_equal(read_pixels("cutouts/a.webp")[..., 3], expected)


def test_crop_has_an_even_margin_beyond_the_image(cut_out):
    cut_out(write_photo("a.png"), "--margin", "100%")
    alpha = read_pixels("cutouts/a.png")[..., 3]
    rows, columns = np.nonzero(alpha > 127)
    margins = (
        rows.min(),
        columns.min(),
        len(alpha) - 1 - rows.max(),
        alpha.shape[1] - 1 - columns.max(),
    )
    np.testing.assert_allclose(margins, 35, atol=4)


def test_crop_has_no_margin_where_the_subject_leaves_the_image():
    alpha = np.zeros((50, 50), np.uint8)
    alpha[30:, 10:20] = 255
    assert compute_crop_box(alpha, 0.1) == (28, 8, 50, 22)


def test_bit_depth_and_orientation_are_kept(cut_out):
    Path("deep.png").write_bytes(
        imagecodecs.png_encode(deep := PHOTO * np.uint16(257) + np.uint16(3))
    )
    exif = Image.Exif()
    exif[274] = 6
    write_photo("rotated.png", np.rot90(PHOTO), exif=exif)
    cut_out("deep.png", "rotated.png", "--background", "white")
    pixels = imagecodecs.png_decode(Path("cutouts/deep.png").read_bytes())
    assert np.array_equal(pixels[30, 40, :3], deep[30, 40]) and (pixels[-1, -1] == 65535).all()
    assert compute_iou(read_pixels("cutouts/rotated.png")[..., 1] < 128, DISC) > 0.9


@pytest.mark.parametrize("format_name", ["png", "webp", "jpeg"])
def test_profile_is_kept_and_the_background_is_converted_to_it(cut_out, format_name):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    write_photo("a.png", icc_profile=swapped)  # its first channel is sRGB's blue
    ((_, name),) = cut_out("a.png", "--background", "red", "--format", format_name)
    with Image.open(name) as image:
        assert image.info["icc_profile"] == swapped
    np.testing.assert_allclose(read_pixels(name)[-1, -1, :3], (0, 0, 255), atol=4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--background", "whyte"], "got 'whyte'"),
        (["--background", "corrupt.png"], "corrupt.png"),
        (["--blur", "--mask-only"], "--blur cannot be combined with --mask-only"),
        (["-o", "result.png"], "output must be a directory"),
    ],
)
def test_invalid_options_fail_before_any_output(run_command, arguments, message):
    Path("corrupt.png").write_text("not an image")
    status, _, errors = run_command("cutout", write_photo("a.png"), *arguments)
    assert (status, errors.count("\n")) == (1, 1) and message in errors
    assert sorted(os.listdir()) == ["a.png", "corrupt.png"]


def test_compositing_matches_pillow():
    foreground, background = np.random.default_rng(0).integers(1, 256, (2, 30, 30, 4), np.uint8)
    expected = Image.alpha_composite(Image.fromarray(background), Image.fromarray(foreground))
    np.testing.assert_allclose(composite_over(foreground, background), expected, atol=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_blur_grows_with_depth_and_excludes_the_subject(dtype):
    opaque = np.iinfo(dtype).max
    rows, columns = np.indices((300, 400))
    subject = np.hypot(rows - 150, columns - 200) < 50
    rgba = np.zeros((300, 400, 4), dtype)
    rgba[..., 2], rgba[..., 3] = opaque * (columns // 20 % 2), opaque
    rgba[subject] = opaque, 0, 0, opaque
    phase = np.where(subject | (rows > 150), 1.0, 0.0)
    blurred = blur_background(rgba, rgba * subject[..., None], phase, sigma=10)
    assert np.array_equal(blurred[subject], rgba[subject])
    assert not blurred[~subject][:, 0].any()
    far_contrast, near_contrast = (blurred[row, 50:-50, 2].std() for row in (20, 280))
    assert 0 < 2 * far_contrast < near_contrast < rgba[280, :, 2].std()
