import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from batch_files import read_pixels
from helpers import make_discs
from PIL import Image

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.papers.scenes import two_bars


def run_python(code, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_segment_and_cut(tmp_path, run_command, photo, scene):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    status, output, _ = run_command(
        "segment", tmp_path / "photo.png", "-o", tmp_path / "out", "--json"
    )
    directory, result = tmp_path / "out/photo", json.loads(output)
    assert status == 0 and {"cues", "embed", "order"} < result["seconds"].keys()
    assert read_pixels(directory / "labels.png").dtype == np.uint16
    for name in ("labels", "objects", "layers"):
        assert np.array_equal(read_pixels(directory / f"{name}.png"), getattr(scene, name))
    assert np.array_equal(read_pixels(directory / "figure.png"), scene.figure * 255)
    boundaries = read_pixels(directory / "boundaries.png") / 255
    np.testing.assert_allclose(boundaries, scene.boundaries, atol=0.002)
    assert (result["objects"], result["cues"]) == (scene.objects.max(), scene.cues)
    assert result["confidence"] == pytest.approx(scene.confidence, abs=1e-4)
    rows = read_csv(directory / "objects.csv")
    assert len(rows) == scene.objects.max() > 0
    for row in rows:
        y, x = np.nonzero(scene.objects == int(row["object"]))
        actual = [float(row[name]) for name in ("top", "right", "row", "column", "area")]
        assert actual == pytest.approx([y.min(), x.max() + 1, y.mean(), x.mean(), len(y)])
    assert len(read_csv(directory / "segments.csv")) == scene.labels.max()

    cut_arguments = "cut", directory / "scene.npz", "-o", tmp_path / "cut.png", "-n"
    assert run_command(*cut_arguments, 9)[0] == 0
    assert "--force" in run_command(*cut_arguments, 4)[2]
    assert np.array_equal(read_pixels(tmp_path / "cut.png"), scene.cut(n_segments=9))


def test_cutout_agrees_with_the_masks_tables_and_exports(tmp_path, photo, scene):
    Image.fromarray(photo).save(source := tmp_path / "photo.png")
    directory, expected = tmp_path / "photo", fg.cutout(photo)
    figure = expected[..., 3] > 127
    assert not np.array_equal(figure, scene.figure)
    # Each run regenerates the optional outputs of the runs before it.
    for options in ({"export": "coco"}, {"cutout": True}, {"export": "yolo"}):
        fg.segment_files(source, tmp_path, **options)
    assert np.array_equal(read_pixels(directory / "cutout.png"), expected)
    assert np.array_equal(read_pixels(directory / "figure.png") > 0, figure)
    assert np.array_equal(fg.load(directory / "scene.npz").figure, figure)
    rows = read_csv(directory / "objects.csv")
    assert sum(int(row["area"]) for row in rows if row["figure"] == "True") == figure.sum()
    annotations = json.loads((tmp_path / "coco.json").read_text())["annotations"]
    assert [entry["area"] for entry in annotations] == [int(row["area"]) for row in rows]


def test_mask_seeds_and_nearness_from_files(tmp_path, run_command):
    image, truth = make_discs(2)
    np.save(tmp_path / "a.npy", image)
    scribbles = np.zeros((96, 96, 3), np.uint8)
    scribbles[2, :, 2], scribbles[27, 22:32, 0] = 255, 255
    guides = {
        "mask": np.indices((96, 96))[0] < 90,
        "seeds": scribbles,
        "nearness": np.uint16([100, 900, 500])[truth],
    }
    guides["nearness"][::3] = 0
    for name, pixels in guides.items():
        Image.fromarray(pixels).save(path := tmp_path / f"{name}.png")
        assert (
            run_command("segment", tmp_path / "a.npy", f"--{name}", path, "-o", tmp_path / name)[0]
            == 0
        )
    assert np.array_equal(read_pixels(tmp_path / "mask/a/labels.png") > 0, guides["mask"])
    assert compute_iou(read_pixels(tmp_path / "seeds/a/labels.png") == 2, truth == 1) > 0.9
    layers = read_pixels(tmp_path / "nearness/a/layers.png")
    assert np.mean(layers == np.array([0, 2, 1])[truth]) > 0.99


def test_channel_axis_applies_to_every_output(tmp_path, run_command, photo):
    extras = "--cutout", "--cutout-objects", "--export", "layers,yolo", "--report"
    for axis in (0, 2):
        (directory := tmp_path / str(axis)).mkdir()
        np.save(directory / "a.npy", np.moveaxis(photo, 2, axis))
        assert (
            run_command("segment", directory, "-o", directory, "--channel-axis", axis, *extras)[0]
            == 0
        )
        assert run_command("select", directory / "a", "--add", "object:1")[0] == 0
    names = "cutout.png", "object-1.png", "layers.ora", "a.txt", "objects.csv", "report.html"
    for name in (*names, "selection/cutout.png"):
        assert (tmp_path / "0/a" / name).read_bytes() == (tmp_path / "2/a" / name).read_bytes()


def test_volume(tmp_path, run_command):
    np.save(tmp_path / "v.npy", volume := np.pad(np.ones((8, 12, 12)), 6))
    arguments = "segment", tmp_path / "v.npy", "-o", tmp_path
    assert "spacing" in run_command(*arguments)[2]
    assert run_command(*arguments, "--spacing", "2,1,1", "--report")[0] == 0
    expected = fg.segment(volume, spacing=(2, 1, 1)).labels
    assert np.array_equal(tifffile.imread(tmp_path / "v/labels.tif"), expected)
    assert compute_iou(tifffile.imread(tmp_path / "v/figure.tif") > 0, volume > 0) > 0.8


def test_shape(tmp_path, run_command):
    image, bars = two_bars()
    Image.fromarray(np.uint8(image * 255)).save(path := tmp_path / "bars.png")
    assert run_command("shape", path, "--orientation", "vertical", "-o", tmp_path)[0] == 0
    assert compute_iou(read_pixels(tmp_path / "mask.png") > 0, bars == 2) >= 0.9


def test_paper(tmp_path, run_command):
    assert run_command("paper", "-o", tmp_path)[0] == 0
    assert [read_pixels(path).std() > 20 for path in tmp_path.iterdir()] == [True] * 7
    # The last of Figure 9's six panels is the selected shape: the vertical bar, in white.
    panel = read_pixels(tmp_path / "figure-9.png")[26:194, 928:1097, 0] > 127
    drawn = np.asarray(Image.fromarray(panel).resize((48, 48), Image.Resampling.NEAREST))
    assert compute_iou(drawn, two_bars()[1] == 2) > 0.7


@pytest.mark.parametrize(
    "name", ["cutout", "segment", "select", "cut", "fetch", "cluster", "shape", "paper"]
)
def test_help_has_an_example(run_command, capsys, name):
    with pytest.raises(SystemExit):
        run_command(name, "--help")
    assert f"\n  figureground {name} " in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments", [["cutout"], ["segment"], ["cut", "-n", "2"], ["cluster"], ["shape"]]
)
def test_missing_and_unreadable_files(tmp_path, run_command, arguments):
    (tmp_path / "bad.png").write_bytes(b"\xff\x00 not a file")
    for name, cause in (("missing.png", "no such file"), ("bad.png", "cannot read")):
        status, _, errors = run_command(*arguments, tmp_path / name, "-o", tmp_path / "out")
        assert (status, errors.count("\n")) == (1, 1) and f"{name}: {cause}" in errors


def test_help_imports_no_numerical_library():
    run_python(
        "import sys, contextlib, figureground.apps.cli.main as cli\n"
        "with contextlib.suppress(SystemExit): cli.main(['--help'])\n"
        "assert not {'numpy', 'numba', 'scipy'} & set(sys.modules)"
    )


def test_photo_imports_no_unneeded_library(tmp_path, photo):
    Image.fromarray(photo).save(path := tmp_path / "photo.jpg")
    run_python(
        "import sys, figureground.apps.cli.main as cli\n"
        f"assert cli.main(['segment', {str(path)!r}, '-o', {str(tmp_path)!r}]) == 0\n"
        "loaded = {'matplotlib', 'sklearn', 'tifffile', 'filelock', 'rich'} & set(sys.modules)\n"
        "assert not loaded, loaded"
    )


def test_without_a_kernel_cache_or_simd_extensions():
    """The kernels compile for a generic CPU, and the compilation is announced once."""
    process = run_python(
        "import numpy as np, figureground as fg\n"
        "from figureground.spectral.solver.kernels import apply_operator\n"
        "ring = np.roll(np.eye(4000), 1, 0) + np.roll(np.eye(4000), 2, 0)\n"
        "gap = 1 - fg.embed(ring + ring.T, 16).values[-1]\n"
        "expected = 1 - np.cos(2 * np.pi * 8 / 4000 * np.array([1, 2])).mean()\n"
        "assert abs(gap / expected - 1) < 0.002\n"
        "assert apply_operator.stats.cache_path is None",
        NUMBA_CPU_NAME="generic",
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=os.devnull,
    )
    assert process.stderr.count("compiling") == 1
