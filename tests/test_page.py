"""The report, in a real browser."""

import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import figureground as fg
from figureground.pipeline.overview import map_depth_to_colours
from tests.report_page import ReportPage

pytestmark = pytest.mark.browser

SPECIAL_FILENAME = "<img src=x onerror=alert(1)> $title's `a` 100% #1 & é.png"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
Y, X = np.indices((200, 200))
COINS = np.hypot(Y % 40 - 20, X % 40 - 20) < 12


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def get_result(tmp_path_factory, photo):
    """Return a function that segments a named image once, and returns its directory and scene."""
    ball = np.linalg.norm(np.indices((21, 30, 30)).T - (10, 15, 15), axis=-1).T < 7
    images = {
        "photo": photo,
        "coins": np.uint8(COINS * 160 + 40),
        "snow": np.uint8(255 - COINS * 25),
        "navy": np.uint8(COINS[..., None] * 25 + (10, 14, 50)),
        "large": np.uint8(COINS[:80, :120] * 160 + 40).repeat(16, 0).repeat(16, 1),
        "blank": np.full((30, 40), 90, np.uint8),
        "strip": np.uint8(COINS[20:21] * 160 + 40),
        "ring": np.dstack([photo, np.uint8(np.hypot(*np.ogrid[-60:60, -90:90]) > 30) * 200]),
    }
    root = tmp_path_factory.mktemp("pages")

    def compute_result(name):
        if not (output_directory := root / name / "it's out").exists():
            output_directory.parent.mkdir()
            source, options = output_directory.with_name(SPECIAL_FILENAME), {}
            if name == "volume":
                source, options = output_directory.with_name("ball.npy"), {"spacing": (1, 1, 1)}
                np.save(source, ball)
            else:
                Image.fromarray(images[name]).save(source)
            cues = "learned" if name in ("photo", "ring") else "classic"
            fg.segment_files(source, output_directory, report=True, cues=cues, **options)
        directory = next(output_directory.rglob("report.html")).parent
        return directory, fg.load(directory / "scene.npz")

    return compute_result


@pytest.fixture
def open_report(browser, get_result):
    """Open a report. On teardown, assert that it logged no error and made no network request."""
    reports = []

    def open_page(name, **device):
        directory, scene = get_result(name)
        reports.append(ReportPage(browser.new_page(**device), directory, scene.labels.shape))
        return reports[-1], scene

    yield open_page
    for report in reports:
        report.page.context.close()
        fetched = {url for url in report.requests if not url.startswith(("data:", "blob:"))}
        assert not report.errors and len(fetched) == 1


def find_interior_pixel(mask):
    return np.unravel_index(
        ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1].argmax(), mask.shape
    )


def run_in_shell(command, working_directory):
    """Run ``command``, and return the first image that it writes."""
    script = f'figureground() {{ "$PYTHON" -m figureground "$@"; }}\n{command}'
    environment = os.environ | {"PYTHON": sys.executable}
    stdout = subprocess.check_output(
        ["sh", "-c", script], cwd=working_directory, env=environment, text=True
    )
    return np.asarray(Image.open(stdout.splitlines()[0]))


def test_filename_is_escaped_and_no_path_is_stored(open_report):
    report, _ = open_report("photo")
    assert report.page.inner_text("h1") == report.page.title() == SPECIAL_FILENAME
    assert report.directory.parents[2].name not in (report.directory / "report.html").read_text(
        "utf-8"
    )


def test_each_view_has_a_distinct_image_and_caption(open_report):
    report, _ = open_report("coins")
    outputs = set()
    for view in ("objects", "segments", "depth", "cutout"):
        report.select_view(view)
        outputs |= {report.get_text("caption"), report.read_canvas().tobytes()}
    assert len(outputs) == 8


def test_command_reproduces_the_selection(open_report, tmp_path, photo):
    report, scene = open_report("photo")
    expected = scene.figure.copy()
    report.select_view("segments")
    for n_segments, rank, key in [
        (6, 1, "Shift"),
        (40, 1, "Alt"),
        (40, 2, "Alt"),
        (None, 4, "Shift"),
    ]:
        labels = scene.cut(n_segments) if n_segments else scene.labels
        report.set_segment_count(n_segments) if n_segments else report.page.click("#saved")
        # The largest segments that the click would change.
        areas = np.bincount(labels[expected == (key == "Alt")])
        part = labels == np.argsort(-areas)[min(rank, np.count_nonzero(areas)) - 1]
        report.click(find_interior_pixel(part), key)
        expected[part] = key == "Shift"
    assert "@40" in report.get_text("command")
    assert np.array_equal(report.download_png("mask"), 255 * expected)
    assert np.array_equal(run_in_shell(report.get_text("command"), tmp_path), 255 * expected)
    cutout = report.download_png("cutout")
    eroded, dilated = (
        operation(expected, iterations=4)
        for operation in (ndimage.binary_erosion, ndimage.binary_dilation)
    )
    assert np.array_equal(cutout[eroded], np.insert(photo[eroded], 3, 255, axis=1))
    assert not cutout[~dilated].any() and len(np.unique(cutout[..., 3])) > 50
    report.set_segment_count(40)
    assert np.array_equal(report.download_png("labels"), scene.cut(40))
    assert np.array_equal(run_in_shell(report.get_text("cut-command"), tmp_path), scene.cut(40))


def test_large_photo_is_downscaled_but_selected_at_full_size(open_report, tmp_path):
    report, scene = open_report("large")
    report.click((320, 960))
    report.page.click("#only")
    truth = np.uint8(255) * (scene.objects == scene.objects[320, 960])
    assert np.array_equal(run_in_shell(report.get_text("command"), tmp_path), truth)
    smaller = Image.fromarray(truth).resize((1600, 1067), Image.Resampling.NEAREST)
    assert np.mean(
        report.download_png("mask") != smaller
    ) < 1e-3 and "1600 × 1067" in report.get_text("download-size")  # noqa: RUF001


def test_adding_removing_and_undoing(open_report):
    report, scene = open_report("coins")
    first, second = (scene.objects == scene.objects[pixel] for pixel in [(20, 20), (60, 100)])
    report.click((20, 20))
    report.page.click("#only")
    report.click((60, 100))
    assert report.get_text("part-info").startswith(
        f"Object {scene.objects[60, 100]}: {second.sum()} pixels"
    )
    steps = [
        ("add", first | second), ("remove", first), ("undo", first | second), ("undo", first),
        ("undo", scene.figure), ("redo", first), ("reset", scene.figure),
    ]  # fmt: skip
    for button, expected in steps:
        report.page.click(f"#{button}")
        assert np.array_equal(report.download_png("mask") > 0, expected), button
    report.page.click("#clear")
    assert "Nothing is selected" in report.get_text("selection-info") and report.page.is_hidden(
        "#command"
    )
    assert report.page.is_disabled("#downloads [value=cutout]")


def test_selecting_by_keyboard(open_report):
    report, scene = open_report("coins")
    while report.page.evaluate("document.activeElement.id") != "viewport":
        report.page.keyboard.press("Tab")
    for key in ["ArrowRight", "Delete"] * 3 + ["Control+z", "ArrowLeft", "ArrowLeft", "Enter"]:
        report.page.keyboard.press(key)
    assert np.array_equal(report.download_png("mask") > 0, scene.figure & (scene.objects != 2))


@pytest.mark.parametrize("n_segments", [2, 5, 40])
def test_a_segment_has_one_layer_and_its_colour_in_any_cut(open_report, n_segments):
    report, scene = open_report("photo")
    report.select_view("depth")
    assert report.page.is_hidden("#unsaved") and report.get_text("saved").startswith(
        f"{scene.labels.max()} "
    )
    report.set_segment_count(n_segments)
    assert "segments.csv" in report.page.inner_text("#unsaved") and report.page.is_visible(
        "#unsaved"
    )
    labels, displayed = scene.cut(n_segments), report.read_displayed_image()
    for number in np.argsort(-np.bincount(labels.ravel()))[: min(n_segments, 4)]:
        part = labels == number
        layer = np.bincount(scene.layers[part]).argmax()
        colour = map_depth_to_colours(scene.atom_layers)[scene.atom_layers == layer][0]
        assert (displayed[ndimage.binary_erosion(part, np.ones((3, 3)))][:, :3] == colour).all()
        report.click(find_interior_pixel(part))
        assert report.get_text("part-info").startswith(
            f"Segment {number}: {part.sum():,} pixels, layer {layer},"
        )


def test_touch_input_on_a_narrow_screen(open_report):
    report, scene = open_report("photo", **PHONE)
    report.page.tap("#views [value=segments]")
    initial_overlay, pixel = (
        report.read_canvas("overlay"),
        find_interior_pixel(scene.labels == scene.labels[60, 90]),
    )
    report.tap(pixel)
    assert report.get_text("part-info").startswith(f"Segment {scene.labels[pixel]}:")
    assert not np.array_equal(report.read_canvas("overlay"), initial_overlay)
    box = report.page.locator("#toolbar").bounding_box()
    assert box["y"] >= 0 and box["y"] + box["height"] <= 640
    assert report.page.evaluate("document.documentElement.scrollWidth") == 360
    reached = set()
    for x in range(4, 90, 6):
        report.page.tap("#slider", position={"x": x, "y": 14})
        reached.add(int(report.page.input_value("#count")))
    assert reached >= {1, 2, 3, 4, 5}
    report.page.tap("#increment")
    assert int(report.page.input_value("#count")) == max(reached) + 1


def test_back_navigation_restores_the_state(open_report):
    report, _ = open_report("photo")
    report.select_view("segments")
    report.page.fill("#slider", "2")
    report.click((60, 90))
    report.page.click("#only")
    report.page.mouse.move(0, 0)

    def capture_state():
        controls = [report.page.input_value(f"#{name}") for name in ("slider", "count")]
        return (
            *controls,
            report.get_text("command"),
            report.get_text("part-info"),
            report.read_canvas().tobytes(),
        )

    before = capture_state()
    report.page.goto("about:blank")
    report.page.go_back()
    report.wait_until_rendered()
    assert capture_state() == before and before[:2] == ("2", "3")


def test_phase_plane_dots_do_not_overlap(open_report):
    report, scene = open_report("coins")
    report.page.click("#phase summary")
    report.page.wait_for_selector("#dots circle")
    dots = report.page.eval_on_selector_all(
        "#dots circle", "all => all.map(dot => [dot.cx, dot.cy, dot.r].map(a => a.baseVal.value))"
    )
    assert len(dots) == scene.labels.max() > 25
    for (x, y, r), (u, v, s) in itertools.combinations(dots, 2):
        assert np.hypot(x - u, y - v) > r + s
    report.page.locator("#dots circle").first.click()
    assert f" {np.bincount(scene.labels.ravel()).max():,} pixels" in report.get_text("part-info")


@pytest.mark.parametrize("name", ["snow", "navy"])
def test_outlines_are_visible_on_any_colour(open_report, name):
    report, _ = open_report(name)
    for view in ("objects", "segments", "depth"):
        report.select_view(view)
        grey = report.read_canvas()[..., :3].mean(axis=-1)
        edge_profile = grey[len(grey) // 10, : len(grey) // 10]
        assert edge_profile.min() < 30 and edge_profile.max() > 240


def test_dark_mode(open_report):
    for scheme, is_dark in (("light", False), ("dark", True)):
        report, _ = open_report("coins", color_scheme=scheme)
        get_red_channel = r"name => Number(getComputedStyle(document.body)[name].match(/\d+/))"
        background, foreground = (
            report.page.evaluate(get_red_channel, name) for name in ("backgroundColor", "color")
        )
        assert (foreground - background if is_dark else background - foreground) > 180
        assert report.page.is_hidden("#slice")


def test_volume_shows_a_slice_notice(open_report):
    report, scene = open_report("volume")
    assert "one slice" in report.get_text("slice") and "11 of 21" in report.get_text("slice")
    assert report.page.is_visible("#slice") and "voxels" in report.get_text("selection-info")
    assert np.array_equal(report.download_png("labels"), scene.labels[10])


def test_transparency_is_kept(open_report):
    report, scene = open_report("ring")
    report.select_view("segments")
    report.set_segment_count(1)
    report.click((5, 5), "Shift")
    report.click((60, 90), "Alt")  # the hole, where there is nothing to remove
    assert np.array_equal(report.download_png("cutout")[..., 3], 200 * (scene.labels > 0))


@pytest.mark.parametrize("name", ["blank", "strip"])
def test_degenerate_image(open_report, name):
    report, scene = open_report(name)
    report.page.click("#phase summary")
    report.select_view("depth")
    report.set_segment_count(999)
    report.page.click("#saved")
    assert np.array_equal(report.download_png("labels"), scene.labels)
    assert ("No subject was found" in report.get_text("selection-info")) == (not scene.figure.any())


def test_command_is_quoted_for_windows(open_report):
    report, _ = open_report("coins", user_agent="Mozilla/5.0 (Windows NT 10.0; Win64; x64)")
    literal = str(report.directory).replace(
        "'", "''"
    )  # PowerShell expands $ and ` in double quotes
    assert report.get_text("command") == f"figureground select '{literal}' --add figure"
