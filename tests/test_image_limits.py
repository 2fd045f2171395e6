"""Small image files that declare huge sizes are rejected quickly, under a memory cap."""

import json
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from image_files import replace_tags, write_ome_zarr, write_png_header
from PIL import Image

import figureground as fg
from figureground.runtime import limits

PIXELS = np.ones((16, 16), np.uint8)
#: Reads each file in every way with 300 MB of address space to spare, and prints the errors.
READ_UNDER_CAP = """
import json, resource, sys, time
from pathlib import Path
import imagecodecs, netpbmfile, zarr
from figureground.io.images.maps import read_mask
from figureground.io.images.reader import read_image
from figureground.io.images.slides import open_slide

def read_window(path):
    with open_slide(path) as slide:
        slide[(slice(0, 16),) * len(slide.spatial_axes)]

directory = Path(sys.argv[1])
read_window(directory.parent / "valid.zarr")  # start Zarr's threads before setting the cap
size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 300 * 2**20,) * 2)
results = {}
for path in directory.iterdir():
    readers = [lambda path: read_mask(path, image_pixel_count=10_000)]
    readers += [read_image] * (path.stem != "mask") + [read_window] * (path.suffix in ".tif.zarr")
    for read in readers:
        start, message = time.process_time(), "accepted"
        try:
            read(path)
        except ValueError as error:
            message = str(error)
        results.setdefault(path.name, []).append((message, time.process_time() - start))
print(json.dumps(results))
"""


def write_npy(path, descr="u1", shape=(10**5, 10**5)):
    with path.open("wb") as file:
        header = {"descr": descr, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)


def write_tiff(path, side, *tag_names, **options):
    tifffile.imwrite(path, PIXELS, compression="zlib", metadata=None, **options)
    replace_tags(path, **dict.fromkeys(tag_names, side))


def write_ome_tiff(path):
    tifffile.imwrite(path, PIXELS, ome=True)
    replace_tags(path, ImageDescription=lambda xml: xml.replace('T="1"', 'T="1000000000"'))


def write_zarr(path, shape, chunks):
    write_ome_zarr(path, np.ones((1,) * len(shape), np.uint8), "tyx"[-len(shape) :])
    metadata = json.loads((path / "s0/.zarray").read_text())
    (path / "s0/.zarray").write_text(json.dumps(metadata | {"shape": shape, "chunks": chunks}))


def write_gif(path):
    Image.fromarray(PIXELS).save(path)
    content = path.read_bytes()
    path.write_bytes(content[:6] + struct.pack("<HH", 12_000, 12_000) + content[10:])


SIZE_TAGS, TILE_TAGS = ("ImageWidth", "ImageLength"), ("TileWidth", "TileLength")
WRITERS = {
    "short.npy": write_npy,
    "void.npy": lambda path: write_npy(path, "V0"),
    "huge.png": lambda path: write_png_header(path, 10**5, 10**5),
    "short.png": lambda path: write_png_header(path, 5000, 5000),
    "mask.png": lambda path: Image.new("1", (6000, 6000)).save(path),
    "screen.gif": write_gif,
    "short.pgm": lambda path: path.write_bytes(b"P5 15000 15000 255\n"),
    "strip.tif": lambda path: write_tiff(path, 15_000, *SIZE_TAGS, "RowsPerStrip"),
    "short-strip.tif": lambda path: write_tiff(path, 5000, *SIZE_TAGS, "RowsPerStrip"),
    "tiles.tif": lambda path: write_tiff(path, 2**31, *SIZE_TAGS, tile=(16, 16)),
    "tile.tif": lambda path: write_tiff(path, 2**17, *TILE_TAGS, tile=(16, 16)),
    "planes.tif": write_ome_tiff,
    "imagej.tif": lambda path: write_tiff(
        path, 0, description="ImageJ=1.54\nimages=1000000000\nslices=1000000000\n"
    ),
    "shape.zarr": lambda path: write_zarr(path, [10**6, 10**6], [1024, 1024]),
    "chunk.zarr": lambda path: write_zarr(path, [16, 16], [10**6, 10**6]),
    "chunks.zarr": lambda path: write_zarr(path, [8000, 8000], [1, 1]),
    "frames.zarr": lambda path: write_zarr(path, [10**6, 8, 8], [10**5, 8, 8]),
}


@pytest.fixture(scope="module")
def capped_results(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("requires RLIMIT_AS and /proc")
    (directory := tmp_path_factory.mktemp("limits") / "files").mkdir()
    write_ome_zarr(directory.parent / "valid.zarr", PIXELS)
    for name, write_file in WRITERS.items():
        write_file(directory / name)
    command = [sys.executable, "-c", READ_UNDER_CAP, directory]
    return json.loads(subprocess.check_output(command, timeout=120))


@pytest.mark.parametrize("name", WRITERS)
def test_huge_declared_size_is_rejected_quickly(capped_results, name):
    causes = "truncated|limit is|GB of memory|image has only|greater than file size|real numbers"
    for message, cpu_seconds in capped_results[name]:
        assert re.search(f"{name}: .*({causes})", message) and cpu_seconds < 1


def test_size_errors_give_the_memory_estimate(tmp_path, monkeypatch):
    write_png_header(path := tmp_path / "huge.png", 30_000, 30_000)
    with pytest.raises(ValueError, match=r"900 million pixels and needs about \d.*downscale"):
        fg.segment(path)
    write_png_header(path, 10_000, 10_000)
    monkeypatch.setattr(limits, "get_available_memory", lambda: 16e9)
    with pytest.raises(ValueError, match=r"16\.0 GB.*working size"):
        fg.segment(path, full_size=True)
