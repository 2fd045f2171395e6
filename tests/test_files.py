"""Round trips through image files and label maps."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import figureground as fg
from figureground.io.images.reader import read_image
from figureground.io.outputs import encode_map_file


@pytest.mark.parametrize("name", ["a.png", "é b.PNG", "a.bmp", "a.ppm", "a.webp", "a.TIF", "a.npy"])
def test_lossless_files_give_the_same_segments_as_the_array(tmp_path, photo, scene, name):
    if name.endswith("npy"):
        np.save(tmp_path / name, photo)
    else:
        Image.fromarray(photo).save(tmp_path / name, lossless=True, compression="tiff_lzw")
    assert np.array_equal(fg.segment(tmp_path / name).labels, scene.labels)


@pytest.mark.parametrize("channel_count", [1, 3])
def test_full_bit_depth(tmp_path, photo, channel_count):
    pixels = photo[..., :channel_count].astype(np.uint16) + 30_000
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    (tmp_path / "a.ppm").write_bytes(
        b"P%d 180 120 65535\n" % (5 + channel_count // 3) + pixels.astype(">u2").tobytes()
    )
    tifffile.imwrite(tmp_path / "a.tif", pixels.squeeze(), byteorder=">", compression="lzw")
    tifffile.imwrite(
        tmp_path / "b.tif",
        np.float32(np.moveaxis(pixels, 2, 0)),
        imagej=True,
        metadata={"axes": "CYX"},
    )
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path).pixels, pixels)


@pytest.mark.parametrize("suffix", ["jpg", "webp", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotation_tags(tmp_path, photo, suffix, orientation):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(photo).save(path := tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_image(path).pixels, ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "tif"), ("CMYK", "jpg"), ("P", "png"), ("P", "tif"), ("P", "bmp")]
)
def test_cmyk_and_palettes(tmp_path, photo, mode, suffix):
    Image.fromarray(photo).convert(mode).save(path := tmp_path / f"a.{suffix}")
    pixels = read_image(path).pixels
    with Image.open(path) as image:
        expected = np.asarray(image.convert("RGB"))
    np.testing.assert_allclose(pixels / np.iinfo(pixels.dtype).max, expected / 255, atol=0.005)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_transparent_pixels_are_masked(tmp_path, photo, suffix):
    mask = np.broadcast_to(np.arange(180) < 120, (120, 180))
    rgba = np.dstack([photo * mask[..., None], mask * np.uint8(255)])
    Image.fromarray(rgba).save(path := tmp_path / f"a.{suffix}")
    expected = fg.segment(photo, mask=mask).labels
    assert np.array_equal(fg.segment(path).labels, expected)
    assert np.array_equal(fg.segment(rgba).labels, expected)


def test_stacks_are_volumes_with_spacing(tmp_path):
    volume = np.random.default_rng(0).integers(4096, size=(6, 10, 12), dtype=np.uint16)
    tifffile.imwrite(
        tmp_path / "j.tif",
        volume,
        imagej=True,
        resolution=(2, 2),
        metadata={"axes": "ZYX", "spacing": 3},
    )
    voxel_size = {"PhysicalSizeZ": 3, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    tifffile.imwrite(tmp_path / "o.ome.tif", volume, metadata={"axes": "ZYX", **voxel_size})
    for page in volume:
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    for name, spacing in (
        ("j.tif", [3, 0.5, 0.5]),
        ("o.ome.tif", [3, 0.5, 0.5]),
        ("pages.tif", [1, 1, 1]),
    ):
        image = read_image(tmp_path / name)
        assert np.array_equal(image.pixels[..., 0], volume) and image.spacing == spacing
    assert read_image(tmp_path / "pages.tif", channel_axis=0).pixels.shape == (10, 12, 6)


def test_map_wider_than_the_png_limit_is_a_tiff():
    name, content = encode_map_file("figure", labels := np.arange(1_000_001, dtype=int)[None] % 7)
    assert name == "figure.tif" and np.array_equal(tifffile.imread(io.BytesIO(content)), labels)


def test_labels_beyond_16_bits_do_not_overflow(tmp_path):
    labels = fg.segment(fg.GridGraph(np.zeros((2, 260, 260)), [(0, 1), (1, 0)])).labels
    name, content = encode_map_file("labels", labels)
    (tmp_path / name).write_bytes(content)
    assert np.array_equal(tifffile.imread(tmp_path / name).ravel(), np.arange(1, 260**2 + 1))
