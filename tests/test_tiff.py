"""TIFF colour spaces, scanner formats, units and missing data, read whole and in windows."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from image_files import convert_to_ycbcr, replace_tags, write_subsampled_tiff, write_svs
from PIL import Image

from figureground.io.images.reader import read_image
from figureground.io.images.slides import open_slide
from figureground.io.images.units import convert_length, convert_to_seconds

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STACK = np.random.default_rng(0).integers(4096, size=(6, 10, 12), dtype=np.uint16)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.tif"


def read_windowed(path):
    with open_slide(path) as slide:
        return slide[(slice(None),) * len(slide.spatial_axes)]


def read_both_ways(path):
    """Return the pixels of a 120 x 180 image, after asserting that windows of it are identical."""
    pixels = read_image(path).pixels
    with open_slide(path) as slide:
        assert slide.shape == pixels.shape
        for box in (np.s_[:, :], np.s_[31:97, 63:130], np.s_[5:120:4, 170:180:2]):
            np.testing.assert_array_equal(slide[box], pixels[box], strict=True)
    return pixels


def compute_mean_error(pixels, expected):
    return abs(pixels * (255 / np.iinfo(pixels.dtype).max) - expected).mean()


@pytest.mark.parametrize(
    ("encoding", "max_error"),
    [("jpeg", 4), ("rgb", 0), ("ycbcr 4:4:4", 1.5), ("ycbcr 4:2:2", 3)],
)
def test_svs_is_read_as_rgb_without_warnings(path, photo, encoding, max_error):
    write_svs(path, photo, encoding)
    assert compute_mean_error(read_both_ways(path), photo) <= max_error


@pytest.mark.parametrize("text", ["0.2520", "0,2520"])
def test_svs_pixel_size(path, photo, text):
    write_svs(path, photo, pixel_size=text)
    image = read_image(path)
    assert (image.voxel_size, image.unit) == ({"Y": 0.252, "X": 0.252}, "µm")
    with open_slide(path) as slide:
        spacing, unit = slide.get_spacing()
    assert (spacing.tolist(), unit) == ([0.252, 0.252], "µm")


def test_qptiff_pixel_size_and_thumbnail(path, photo):
    with tifffile.TiffWriter(path) as tiff:
        for kind, pixels in (("FullResolution", photo), ("Thumbnail", photo[::4, ::4])):
            root = "PerkinElmer-QPI-ImageDescription"
            tiff.write(
                pixels, software="PerkinElmer-QPI", metadata=None, resolution=(20_000, 20_000),
                resolutionunit="centimeter",
                description=f"<{root}><ImageType>{kind}</ImageType></{root}>",
            )  # fmt: skip
    assert read_image(path).voxel_size == {"Y": 0.5, "X": 0.5}


def test_compression_33003_is_rgb_outside_aperio_files(path, photo):
    tifffile.imwrite(path, photo, compression=33003, tile=(64, 64), ome=True)
    assert np.array_equal(read_both_ways(path), photo)


@pytest.mark.parametrize(
    ("compression", "is_planar"), [(None, False), (None, True), ("lzw", False), ("jpeg2000", False)]
)
def test_tiled_ycbcr(path, photo, compression, is_planar):
    samples = convert_to_ycbcr(photo)
    tifffile.imwrite(
        path, np.moveaxis(samples, -1, 0) if is_planar else samples, photometric="ycbcr",
        planarconfig=1 + is_planar, subsampling=(1, 1), compression=compression, tile=(32, 32),
    )  # fmt: skip
    assert compute_mean_error(read_both_ways(path), photo) < 1.5


def test_tiled_jpeg_is_converted_only_once(path, photo):
    tifffile.imwrite(path, photo, compression="jpeg", tile=(32, 32))
    assert compute_mean_error(read_both_ways(path), photo) < 4


@pytest.mark.parametrize("factors", [(2, 1), (2, 2), (4, 2)])
@pytest.mark.parametrize(("is_tiled", "is_compressed"), [(1, 1), (1, 0), (0, 1), (0, 0)])
def test_subsampled_ycbcr_agrees_with_libtiff(path, photo, factors, is_tiled, is_compressed):
    write_subsampled_tiff(path, photo, factors, is_tiled, is_compressed)
    expected = imagecodecs.tiff_decode(path.read_bytes(), asrgb=True)[..., :3]
    assert compute_mean_error(expected, photo) < 5
    np.testing.assert_allclose(read_both_ways(path), expected, atol=1)


def test_ycbcr_coefficients_and_video_range_agree_with_libtiff(path, photo):
    bt709_weights = 2126, 10_000, 7152, 10_000, 722, 10_000
    tifffile.imwrite(
        path, convert_to_ycbcr(photo).clip(16, 235), photometric="ycbcr", subsampling=(1, 1),
        tile=(32, 32), compression="zlib", extratags=[(529, 5, 3, bt709_weights, True)],
    )  # fmt: skip
    replace_tags(path, ReferenceBlackWhite=(16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1))
    expected = imagecodecs.tiff_decode(path.read_bytes(), asrgb=True)[..., :3]
    np.testing.assert_allclose(read_both_ways(path), expected, atol=3)  # libtiff truncates twice


@pytest.mark.parametrize("mode", ["CMYK", "LAB", "P", "LA", "RGBA", "RGBX"])
def test_other_colour_modes(path, photo, mode):
    image = Image.fromarray(photo).convert(mode)
    image.save(path, compression="tiff_lzw", strip_size=4096)
    expected = np.atleast_3d(image.convert("L" if mode == "LA" else "RGB"))
    assert compute_mean_error(read_both_ways(path), expected) < 1.5


def test_min_is_white_is_inverted(path, photo):
    tifffile.imwrite(path, 255 - photo[..., 0], photometric="miniswhite", tile=(32, 32))
    assert np.array_equal(read_both_ways(path), photo[..., :1])


def test_measured_fourth_channel_is_kept_in_every_window(path):
    counts = np.random.default_rng(0).poisson(200, (120, 180, 4)).astype(np.uint16)
    counts[:, 160:, 3] = 0
    tifffile.imwrite(path, counts, photometric="rgb", tile=(32, 32))
    assert np.array_equal(read_both_ways(path), counts)


@pytest.mark.parametrize("read", [read_image, read_windowed])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", ["Tile", "Strip"])
@pytest.mark.parametrize(
    ("defect", "message"),
    [
        ("short offsets", "offsets"),
        ("short byte counts", "byte counts"),
        ("zero offset", "offsets of 1 of its"),
        ("all empty", "none of its"),
        ("offset past the end", "truncated"),
        ("taller", "requires"),
    ],
)
def test_missing_segments_are_rejected(path, photo, read, compression, kind, defect, message):
    layout = {"tile": (32, 32)} if kind == "Tile" else {"rowsperstrip": 32}
    tifffile.imwrite(path, photo, compression=compression, metadata=None, **layout)
    offsets, byte_counts = f"{kind}Offsets", f"{kind}ByteCounts"
    changes = {
        "short offsets": {offsets: lambda values: values[:-1]},
        "short byte counts": {byte_counts: lambda values: values[:-1]},
        "zero offset": {offsets: lambda values: (*values[:-1], 0)},
        "all empty": dict.fromkeys((offsets, byte_counts), lambda values: (0,) * len(values)),
        "offset past the end": {offsets: lambda values: (*values[:-1], 10**6)},
        "taller": {"ImageLength": 500},
    }
    replace_tags(path, **changes[defect])
    with pytest.raises(ValueError, match=message):
        read(path)


@pytest.mark.parametrize("read", [read_image, read_windowed])
@pytest.mark.parametrize("compression", ["zlib", "lzw", "packbits"])
def test_strips_that_decode_to_too_few_samples_are_rejected(path, photo, read, compression):
    tifffile.imwrite(path, photo, compression=compression, rowsperstrip=32, metadata=None)
    replace_tags(path, ImageWidth=200)
    with pytest.raises(ValueError, match="truncated strip"):
        read(path)


def test_one_complete_strip_overrides_rows_per_strip(path, photo):
    tifffile.imwrite(path, photo, metadata=None)
    replace_tags(path, RowsPerStrip=7)
    assert np.array_equal(read_image(path).pixels, photo)


def test_sparse_tiles_are_read_as_zeros_with_a_warning(path):
    tiles = iter([np.ones((16, 16), np.uint8), None])
    tifffile.imwrite(path, tiles, shape=(16, 32), dtype=np.uint8, tile=(16, 16))
    with pytest.warns(UserWarning, match="1 of its 2 tiles are not stored"):
        assert read_image(path).pixels[0, ::16, 0].tolist() == [1, 0]


@pytest.mark.parametrize("options", [{"imagej": True}, {}])
def test_stack_with_tags_for_only_its_first_page(path, options):
    tifffile.imwrite(
        path, STACK, truncate=True, rowsperstrip=4, metadata={"axes": "ZYX"}, **options
    )
    assert np.array_equal(read_image(path).pixels[..., 0], STACK)
    assert np.array_equal(read_windowed(path)[..., 0], STACK)


@pytest.mark.parametrize("micro", ["\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"])
def test_ome_micro_units(path, micro):
    metadata = {"axes": "TYX", "TimeIncrement": 250, "TimeIncrementUnit": f"{micro}s"}
    for axis in "YX":
        metadata |= {f"PhysicalSize{axis}": 2, f"PhysicalSize{axis}Unit": f"{micro}m"}
    tifffile.imwrite(path, STACK, ome=True, metadata=metadata)
    image = read_image(path)
    assert (image.interval, image.voxel_size, image.unit) == (2.5e-4, {"Y": 2, "X": 2}, "µm")


def test_every_si_prefix():
    symbols = "y z a f p n µ m c d da h k M G T P E Z Y".split()  # noqa: SIM905
    names = "yocto zepto atto femto pico nano micro milli centi deci deca hecto kilo mega giga tera"
    names += " peta exa zetta yotta"
    exponents = [*range(-24, -2, 3), -2, -1, 1, 2, *range(3, 25, 3)]
    for symbol, name, exponent in zip(symbols, names.split(), exponents, strict=True):
        for unit in (f"{symbol}m", f"{name}meter"):
            assert convert_length(1e-6, unit) == (float(f"1e{exponent}"), "µm")
        for unit in (f"{symbol}s", f"{name}second"):
            assert convert_to_seconds(1, unit) == float(f"1e{exponent}")


@pytest.mark.parametrize(
    ("unit", "metres"),
    [("\N{ANGSTROM SIGN}", 1e-10), ("Å", 1e-10), ("\\u00B5m", 1e-6), ("Microns", 1e-6),
     ("thou", 2.54e-5), ("pt", 3.52778e-4), ("li", 2.11667e-3), ("in", 0.0254), ("ft", 0.3048),
     ("yd", 0.9144), ("mi", 1609.344), ("ua", 1.495979e11), ("ly", 9.46073e15),
     ("pc", 3.085678e16), ("m", 1)],
)  # fmt: skip
def test_other_length_units(unit, metres):
    assert convert_length(1, unit) == (pytest.approx(metres * 1e6, rel=1e-5), "µm")


def test_other_time_units_and_unknown_units():
    units = "s", "min", "h", "d", "msec", "\\u00B5s", "frame", None
    expected = [1, 60, 3600, 86_400, 1e-3, 1e-6, None, None]
    assert [convert_to_seconds(1, unit) for unit in units] == expected
    assert convert_length(3, "reference frame") == (3, "reference frame")
