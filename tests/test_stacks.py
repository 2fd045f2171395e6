"""Axes, voxel sizes, time points and tables when the command segments microscopy TIFF files."""

import csv

import numpy as np
import pytest
import tifffile
from skimage.measure import regionprops

import figureground as fg
from benchmarks.cell_images import compute_object_f1, generate_touching_balls
from figureground.io.images.reader import read_image
from figureground.io.outputs import encode_map_file

VOXEL_SIZE = {"Z": 1.5, "Y": 0.5, "X": 0.5}


def write_hyperstack(path, pixels, axes):
    metadata = {"axes": axes, "spacing": 1500, "unit": "nm", "finterval": 2, "tunit": "min"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / 500,) * 2, metadata=metadata)


@pytest.mark.parametrize("axes", ["CYX", "ZCYX", "TCYX", "TZCYX"])
def test_labels_and_table_keep_the_axes_and_units(tmp_path, run_command, axes):
    shape = (12, 64, 72) if "Z" in axes else (120, 128)
    spacing = list(VOXEL_SIZE.values())[-len(shape) :]
    samples = [
        generate_touching_balls(shape, 4, spacing, seed) for seed in range(1 + ("T" in axes))
    ]
    frames = np.uint16([[500 + 400 * image, 200 + 90 * image] for image, _ in samples])
    pixels = np.moveaxis(frames, 1, -3)
    write_hyperstack(tmp_path / "in.tif", pixels if "T" in axes else pixels[0], axes)
    assert run_command("segment", tmp_path / "in.tif", "-o", tmp_path)[0] == 0

    with tifffile.TiffFile(tmp_path / "in/objects.tif") as tiff:
        assert tiff.series[0].axes == axes.replace("C", "")
        assert tiff.pages[0].resolution == (2, 2) and tiff.imagej_metadata["unit"] == "um"
        assert tiff.imagej_metadata.get("spacing") == (1.5 if "Z" in axes else None)
        assert tiff.imagej_metadata.get("finterval") == (120 if "T" in axes else None)
        label_frames = tiff.asarray().reshape(-1, *shape)
    table = list(csv.DictReader((tmp_path / "in/objects.csv").read_text("utf-8").splitlines()))
    for time, labels in enumerate(label_frames):
        assert compute_object_f1(labels, samples[time][1]) > 0.9
        rows = [row for row in table if int(row.get("time", 0)) == time]
        regions = regionprops(labels, np.moveaxis(frames[time], 0, -1), spacing=spacing)
        for row, region in zip(rows, regions, strict=True):
            actual = [float(row[name]) for name in ("size", "x", "right", "mean_0", "mean_1")]
            expected = [region.area, region.centroid[-1], region.bbox[-1], *region.intensity_mean]
            assert actual == pytest.approx(expected) and row["unit"] == "µm"


def test_time_series_is_not_read_as_a_volume(tmp_path):
    write_hyperstack(tmp_path / "in.tif", np.zeros((3, 40, 40), np.uint8), "TYX")
    with pytest.raises(ValueError, match="3 time points"):
        fg.segment(tmp_path / "in.tif")


def test_ambiguous_axes_are_rejected(tmp_path, run_command):
    tifffile.imwrite(tmp_path / "in.tif", np.zeros((2, 5, 40, 40), np.uint8))
    status, _, errors = run_command("segment", tmp_path / "in.tif", "-o", tmp_path)
    assert status == 1 and "are ambiguous" in errors and errors.count("\n") == 1


def test_labels_beyond_16_bits_keep_their_voxel_size(tmp_path):
    write_hyperstack(tmp_path / "in.tif", np.zeros((2, 3, 8, 8), np.uint8), "TZYX")
    labels = np.arange(2 * 3 * 64).reshape(2, 3, 8, 8) * 1000
    name, content = encode_map_file("labels", labels, read_image(tmp_path / "in.tif"))
    (tmp_path / name).write_bytes(content)
    image = read_image(tmp_path / name)
    assert (image.axes, image.voxel_size, image.interval) == ("TZYX", VOXEL_SIZE, 120)
    assert np.array_equal(image.pixels[..., 0], labels)
