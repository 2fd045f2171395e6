"""``figureground select``, on a drawing of two discs."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import figureground as fg

Y, X = np.indices((100, 160))
LEFT, RIGHT = np.hypot(Y - 50, X - 45) < 30, np.hypot(Y - 50, X - 120) < 18


def read_image(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def result_directory(tmp_path, monkeypatch, run_command):
    monkeypatch.chdir(tmp_path)
    image = np.full((100, 160, 3), 235, np.uint8)
    image[LEFT], image[RIGHT] = (200, 40, 40), (40, 60, 200)
    Image.fromarray(image).save("discs.png")
    run_command("segment", "discs.png", "--cues", "classic")
    return tmp_path / "out/discs"


def test_options_select_the_expected_parts(result_directory, run_command):
    scene = fg.load(result_directory / "scene.npz")
    left, right = scene.objects[50, 45], scene.labels[50, 120]
    cases = {
        "": LEFT | RIGHT,
        "--exclude 50,120": LEFT,
        "--include 50,45 --exclude 50,120": LEFT,
        "--new --include 50,45": LEFT,
        "--new --include 50,45 50,120": LEFT | RIGHT,
        "--box 30,100,70,140": RIGHT,
        f"--add object:{left}": LEFT,
        f"--remove object:{left}": RIGHT,
        f"--new --include 50,45 --add segment:{right}": LEFT | RIGHT,
        "--add segment:1@1 --remove figure": ~LEFT & ~RIGHT,
        f"--add segment:1@1 --remove figure --add segment:{right}": ~LEFT,
    }
    for arguments, expected in cases.items():
        status, stdout, stderr = run_command("select", result_directory, *arguments.split())
        assert (status, stderr) == (0, "")
        mask, cutout = map(read_image, stdout.splitlines())
        assert np.mean(mask != 255 * expected) < 0.003, arguments
        assert np.mean(abs(cutout[..., 3] / 255 - expected)) < 0.003, arguments
    assert len(list(result_directory.glob("selection*/cutout.png"))) == len(cases)


def test_correct_clicks_keep_the_figure_and_print_a_notice(result_directory, run_command):
    clicks = "--include", "50,45", "--exclude", "5,80"
    status, _, stderr = run_command("select", result_directory, *clicks, "-o", "output")
    assert status == 0 and "--new" in stderr
    expected = fg.load(result_directory / "scene.npz").figure
    assert np.array_equal(read_image("output/mask.png") > 0, expected)


def test_inclusion_adds_to_the_stored_figure(result_directory, run_command):
    path = result_directory / "scene.npz"
    fg.load(path).replace_figure(LEFT).save(path)
    run_command("select", result_directory, "--include", "50,120", "-o", "output")
    mask = read_image("output/mask.png") > 0
    assert mask[LEFT].all() and np.mean(mask != (LEFT | RIGHT)) < 0.003


def test_seed_label_is_a_part(result_directory, run_command):
    seeds = np.zeros(X.shape, np.uint8)
    seeds[50, 30:60], seeds[50, 110:130], seeds[5] = 3, 7, 9
    np.save("seeds.npy", seeds)
    run_command("segment", "discs.png", "--cues", "classic", "--seeds", "seeds.npy")
    run_command("select", result_directory, "--add", "segment:7", "-o", "output")
    assert np.mean(read_image("output/mask.png") != 255 * RIGHT) < 0.003


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--add object:9", "no object 9: they run from 1 to 2"),
        ("--add segment:0", "no segment 0"),
        ("--remove figure", "empty"),
        ("--new --exclude 50,45", "empty"),
        ("--include 500,5", "500"),
        ("-o cutout.png", "must be a directory"),
    ],
)
def test_invalid_arguments_write_nothing(result_directory, run_command, arguments, message):
    expected_paths = set(Path().rglob("*"))
    status, _, stderr = run_command("select", result_directory, *arguments.split())
    assert status == 1 and message in stderr and set(Path().rglob("*")) == expected_paths


def test_existing_selection_is_not_overwritten(result_directory, run_command):
    run_command("select", result_directory, "-o", "output")
    stderr = run_command("select", result_directory, "--add", "object:1", "-o", "output")[2]
    assert "--force" in stderr and read_image("output/mask.png")[50, [45, 120]].all()


def test_moved_or_modified_photo(result_directory, run_command):
    moved_path = Path("discs.png").rename("moved.png")
    assert "no longer exists" in run_command("select", result_directory)[2]
    Image.fromarray(read_image(moved_path)[:, ::-1]).save("discs.png")
    assert "has changed" in run_command("select", result_directory)[2]
    assert run_command("select", result_directory, "--image", moved_path, "-o", "output")[0] == 0
    assert tuple(read_image("output/cutout.png")[50, 45]) == (200, 40, 40, 255)


def test_volume_writes_only_a_mask(tmp_path, run_command):
    ball = np.linalg.norm(np.indices((20, 30, 30)).T - (10, 15, 15), axis=-1).T < 7
    path = tmp_path / "ball.npz"
    fg.segment(ball * 1.0, spacing=(1, 1, 1), cues="classic").save(path)
    status, stdout, stderr = run_command("select", path, "--new", "--include", "10,15,15")
    assert status == 0 and "a volume has no cut-out" in stderr
    assert np.mean(tifffile.imread(stdout.strip()) != 255 * ball) < 0.01
