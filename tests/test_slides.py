"""OME-Zarr and tiled TIFF, segmented in tiles."""

import csv
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
import zarr
from distributed import Client
from image_files import write_ome_zarr, write_svs
from PIL import Image
from skimage.measure import regionprops

import figureground as fg
from benchmarks.cell_images import compute_object_f1, generate_touching_balls
from figureground.batch import slide
from figureground.batch.executors import WorkerPool


def read_outputs(output_directory):
    group = zarr.open_group(output_directory / "objects.ome.zarr", mode="r")
    table = csv.DictReader((output_directory / "objects.csv").read_text("utf-8").splitlines())
    return group["0"][:], list(table), group.attrs["multiscales"][0]


@pytest.fixture(scope="module")
def cells():
    """An image of cells, and the objects that segmenting it without tiles gives."""
    image = np.uint16(500 + 400 * generate_touching_balls((470, 530), 9)[0])
    return image, fg.segment(image).objects


def test_tiled_result_matches_the_untiled_result(tmp_path, run_command, cells):
    image, expected_labels = cells
    source = write_ome_zarr(tmp_path / "in/field.ome.zarr", image)
    assert run_command("segment", source.parent, "-o", tmp_path, "--tile", 256)[0] == 0
    labels, table, multiscale = read_outputs(tmp_path / "field")
    assert compute_object_f1(labels, expected_labels) >= 0.99
    assert (expected_labels[255] * expected_labels[256]).any()  # an object crosses a seam
    assert multiscale["axes"][1] == {"name": "x", "type": "space", "unit": "micrometer"}
    scale, translation = multiscale["datasets"][0]["coordinateTransformations"]
    assert scale["scale"] == [0.5, 0.5] and translation["translation"] == [0, 7]
    for row, region in zip(table, regionprops(labels, image, spacing=0.5), strict=True):
        names = "object", "top", "left", "bottom", "right", "size", "y", "x", "mean_0", "sum_0"
        expected = [
            region.label,
            *region.bbox,
            region.area,
            *region.centroid,
            region.intensity_mean,
            region.image_intensity.sum(),
        ]
        assert [float(row[name]) for name in names] == pytest.approx(expected)
        for name in ("perimeter", "solidity", "eccentricity", "axis_minor_length"):
            assert float(row[name]) == pytest.approx(region[name], abs=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["field", "in"]
    assert np.array_equal(fg.segment(source).objects, expected_labels)


def test_object_larger_than_a_tile_has_one_label(tmp_path):
    image, truth = generate_touching_balls((400, 330), 45, seed=2)
    fg.segment_files(write_ome_zarr(tmp_path / "in.zarr", image), tmp_path / "out", tile=64)
    assert compute_object_f1(read_outputs(tmp_path / "out/in")[0], truth) == 1


def test_time_channels_and_depth(tmp_path):
    frames = [generate_touching_balls((20, 56, 100), 4, (1, 0.5, 0.5), seed) for seed in (0, 1)]
    pixels = np.array([[image, 2 * image] for image, _ in frames])
    fg.segment_files(
        write_ome_zarr(tmp_path / "in.zarr", pixels, "tczyx", "0.5"), tmp_path / "out", tile=64
    )
    labels, table, multiscale = read_outputs(tmp_path / "out/in")
    assert [axis["name"] for axis in multiscale["axes"]] == list("tzyx")
    assert all(compute_object_f1(labels[t], truth) > 0.95 for t, (_, truth) in enumerate(frames))
    assert [row["time"] for row in table] == ["0"] * labels[0].max() + ["1"] * labels[1].max()
    assert (labels[0, ..., 63] * labels[0, ..., 64]).any()  # an object crosses a seam
    for row, untiled in zip(table, fg.measure(labels[0], pixels[0], channel_axis=0), strict=False):
        actual = [float(row[name]) for name in ("solidity", "sum_1")]
        assert actual == pytest.approx([untiled["solidity"], untiled["sum_1"]])


def test_large_tiled_tiff_is_processed_in_tiles(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(slide, "_TILED_TIFF_PIXEL_THRESHOLD", 100_000)
    pixels = np.tile(cells[0], (1, 3))[..., None].repeat(3, axis=-1)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tifffile.imwrite(tmp_path / "in.tif", pixels, tile=(128, 128), ome=True, metadata=sizes)
    (result,) = fg.segment_files(tmp_path / "in.tif", tmp_path)
    labels, table, multiscale = read_outputs(tmp_path / "in")
    assert result.objects == labels.max() == pytest.approx(3 * cells[1].max(), rel=0.01)
    assert float(table[0]["size"]) == int(table[0]["area"]) / 16
    coarse = zarr.open(tmp_path / "in/objects.ome.zarr/1", mode="r")[:]
    assert np.array_equal(coarse, labels[::2, ::2])
    assert multiscale["datasets"][1]["coordinateTransformations"][0]["scale"] == [0.5, 0.5]


def test_transparent_pixels_of_a_tile_have_no_objects(tmp_path, cells):
    grey = cells[0][:128, :256]
    alpha = np.full_like(grey, 65535)
    alpha[:, 100:] = 0
    expected = fg.segment(grey, cues="cells", mask=alpha).objects
    options = {"photometric": "minisblack", "extrasamples": ["unassalpha"], "tile": (64, 64)}
    tifffile.imwrite(tmp_path / "in.tif", np.dstack([grey, alpha]), **options)
    fg.segment_files(tmp_path / "in.tif", tmp_path / "out", tile=128)
    labels = read_outputs(tmp_path / "out/in")[0]
    assert not labels[:, 100:].any() and compute_object_f1(labels, expected) > 0.9


def test_interrupted_run_resumes(tmp_path, monkeypatch, cells):
    source, started_tiles, segment_tile = (
        write_ome_zarr(tmp_path / "in.zarr", cells[0]),
        [],
        slide.segment_tile,
    )

    def raise_on_fourth_tile(settings, tile):
        started_tiles.append(tile.name)
        if len(started_tiles) == 4:
            raise KeyboardInterrupt
        segment_tile(settings, tile)

    monkeypatch.setattr(slide, "segment_tile", raise_on_fourth_tile)
    with pytest.raises(KeyboardInterrupt):
        fg.segment_files(source, tmp_path / "out", tile=256)
    assert not (tmp_path / "out/in").exists()
    with ThreadPoolExecutor(2) as pool:
        assert fg.segment_files(source, tmp_path / "out", pool, tile=256)[0].status == "done"
    assert len(started_tiles) == 6 + 1  # only the interrupted tile is repeated
    assert compute_object_f1(read_outputs(tmp_path / "out/in")[0], cells[1]) >= 0.99


def test_labels_are_recomputed_when_outdated_and_kept_when_edited(tmp_path, cells):
    source, output_directory = (
        write_ome_zarr(tmp_path / "in.zarr", cells[0][:200, :200]),
        tmp_path / "out",
    )

    def run_and_get_status(**options):
        return fg.segment_files(source, output_directory, **options)[0].status

    assert [run_and_get_status(), run_and_get_status(), run_and_get_status(tile=128)] == [
        "done",
        "current",
        "done",
    ]
    zarr.open(output_directory / "in/objects.ome.zarr/0")[0, 0] = 999
    assert run_and_get_status(tile=128) == "current"
    zarr.open(source / "s0")[:] = 0
    assert (
        run_and_get_status(tile=128) == "done"
        and not read_outputs(output_directory / "in")[0].any()
    )
    assert zarr.open(output_directory / "in/objects.ome.kept-1.zarr/0", mode="r")[0, 0] == 999
    assert (
        run_and_get_status(n_segments=1) == "done"
        and not (output_directory / "in/objects.ome.zarr").exists()
    )


def run_or_crash_once(marker_path, task):
    if "segment_tile" in repr(task) and "index=(1, 0)" in repr(task) and not marker_path.exists():
        marker_path.touch()
        os._exit(9)
    return task()


def test_run_survives_a_worker_crash(tmp_path, cells):
    class CrashingPool(WorkerPool):
        def submit(self, task):
            return super().submit(run_or_crash_once, tmp_path / "died", task)

    with CrashingPool(1) as pool:
        fg.segment_files(
            write_ome_zarr(tmp_path / "in.zarr", cells[0]), tmp_path / "out", pool, tile=256
        )
    assert (tmp_path / "died").exists()
    assert compute_object_f1(read_outputs(tmp_path / "out/in")[0], cells[1]) >= 0.99


def test_dask_executor(tmp_path, cells):
    with Client(
        processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as client:
        pool = client.get_executor(pure=False)
        fg.segment_files(
            write_ome_zarr(tmp_path / "in.zarr", cells[0]), tmp_path / "out", pool, tile=512
        )
    assert compute_object_f1(read_outputs(tmp_path / "out/in")[0], cells[1]) >= 0.99


CORRUPTIONS = {
    "cannot read it as an image": lambda path: (path / "s0/1.1").write_bytes(b"invalid"),
    "cannot read it as OME-Zarr": lambda path: (path / ".zattrs").write_text("{"),
    "level is missing": lambda path: shutil.rmtree(path / "s0"),
    "no 'multiscales'": lambda path: (path / ".zattrs").write_text("{}"),
    "several images": lambda path: (path / ".zattrs").write_text('{"plate": {}}'),
    "expected y and x": lambda path: write_ome_zarr(path, np.zeros((5, 9, 9)), "qyx"),
    "only 0.4 and 0.5": lambda path: write_ome_zarr(path, np.zeros((9, 9)), version="0.9"),
    "finite": lambda path: write_ome_zarr(path, np.full((9, 9), np.nan)),
}


@pytest.mark.parametrize("cause", CORRUPTIONS)
def test_corrupt_zarr_error_names_the_cause(tmp_path, cells, cause):
    CORRUPTIONS[cause](write_ome_zarr(tmp_path / "in.zarr", cells[0]))
    (result,) = fg.segment_files(tmp_path / "in.zarr", tmp_path / "out")
    assert cause in result.error and not (tmp_path / "out/in").exists()


def test_directory_of_phone_photos_and_slides(tmp_path, run_command, photo, cells):
    (inputs := tmp_path / "in").mkdir()
    (exif := Image.Exif())[274] = 6
    Image.fromarray(photo).save(inputs / "rotated.jpg", exif=exif)
    pillow_heif.from_pillow(Image.fromarray(photo)).save(inputs / "heic.HEIC", color_primaries=12)
    (inputs / "avif.avif").write_bytes(imagecodecs.avif_encode(photo, 80, speed=10, primaries=12))
    stain = (cells[0][:200, :260, None] - 500.0).clip(0) / 400
    tissue = np.uint8(np.clip((235, 225, 235) - stain * (150, 170, 90), 0, 255))
    write_svs(inputs / "aperio.svs", tissue, "ycbcr 4:4:4", pixel_size="0.25")
    tifffile.imwrite(inputs / "tiled.tif", tissue, tile=(64, 64), compression="jpeg")
    status, _, errors = run_command("segment", inputs, "-o", tmp_path, "--cutout")
    assert (status, errors) == (0, "")
    for name, size in (("rotated", (120, 180)), ("heic", (180, 120)), ("avif", (180, 120))):
        with Image.open(tmp_path / name / "cutout.png") as cutout:
            assert cutout.size == size and ("icc_profile" in cutout.info) == (name != "rotated")
    for name in ("aperio", "tiled"):
        with Image.open(tmp_path / name / "objects.png") as labels:
            assert compute_object_f1(np.asarray(labels), cells[1][:200, :260]) > 0.9

    fg.segment_files(inputs / "aperio.svs", tmp_path / "out", tile=128)
    labels, table, _ = read_outputs(tmp_path / "out/aperio")
    assert (table[0]["unit"], float(table[0]["size"])) == ("µm", int(table[0]["area"]) / 16)
    means = [float(table[0][f"mean_{channel}"]) for channel in range(3)]
    assert means == pytest.approx(tissue[labels == 1].mean(axis=0), abs=2)
