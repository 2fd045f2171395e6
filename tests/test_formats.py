"""Pages, colour, alpha, no-data values and voxel sizes of TIFF files."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import figureground as fg
from figureground.imaging.normalize import normalize_image
from figureground.io.images.reader import read_image
from figureground.io.images.stored_image import apply_orientation

STACK = np.random.default_rng(0).integers(4096, size=(6, 10, 12), dtype=np.uint16)
Y, X = np.indices((120, 180))
DISC = np.hypot(Y - 60, X - 90) < 40


@pytest.fixture
def path(tmp_path):
    return tmp_path / "no suffix"


def test_unsupported_formats_get_a_conversion_hint(tmp_path):
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE")
    with tifffile.TiffWriter(tmp_path / "a.dng") as file:
        file.write(STACK[0, :4, :4], subfiletype=1, subifds=1, metadata=None)
        file.write(STACK[0], photometric="cfa", metadata=None)
    for name, hint in (("a.czi", "OME-TIFF"), ("a.dng", "develop it")):
        with pytest.raises(ValueError, match=hint):
            read_image(tmp_path / name)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"bigtiff": True}, {"metadata": None}]
)
def test_truncated_stack_is_complete_or_rejected(path, options, compression):
    tifffile.imwrite(
        path, STACK, compression=compression, **{"metadata": {"axes": "ZYX"}} | options
    )
    content, rejected_count = path.read_bytes(), 0
    assert np.array_equal(read_image(path).pixels[..., 0], STACK)
    for length in (lengths := range(8, len(content), 37)):
        path.write_bytes(content[:length])
        try:
            pixels = read_image(path).pixels
        except ValueError:
            rejected_count += 1
        else:
            assert np.array_equal(pixels[..., 0], STACK)
    assert rejected_count > len(lengths) / 2


def test_thumbnails_and_mask_pages(path, photo):
    with tifffile.TiffWriter(path) as file:
        file.write(photo[::5, ::5], subfiletype=1, metadata=None)
        file.write(DISC, subfiletype=4, photometric="mask", metadata=None)
        file.write(photo, metadata=None)
    pixels = read_image(path).pixels
    assert np.array_equal(pixels.data, photo) and np.array_equal(pixels.mask[..., 0], ~DISC)


def test_unread_images_cause_a_warning(path, photo):
    for pixels in (photo[::2], photo):
        tifffile.imwrite(path, pixels, append=True)
    with pytest.warns(UserWarning, match="2 separate images"):
        assert np.array_equal(read_image(path).pixels, photo)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("YCbCr", None), ("YCbCr", "tiff_lzw"), ("YCbCr", "jpeg"), ("LAB", None), ("RGBX", None)],
)
def test_colour_spaces(path, photo, mode, compression):
    Image.fromarray(photo).convert(mode).save(path, "TIFF", compression=compression)
    error = abs(read_image(path).pixels - photo.astype(int)).mean()
    assert error < (6 if compression == "jpeg" else 1.5)


@pytest.mark.parametrize("is_planar", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_orientation_is_applied_once(path, photo, orientation, is_planar):
    samples = np.asarray(Image.fromarray(photo).convert("YCbCr"))
    tifffile.imwrite(
        path, np.moveaxis(samples, -1, 0) if is_planar else samples, photometric="ycbcr",
        planarconfig=1 + is_planar, subsampling=(1, 1),
        extratags=[(274, "H", 1, orientation, True)],
    )  # fmt: skip
    assert (
        abs(read_image(path).pixels - apply_orientation(photo, orientation).astype(int)).mean()
        < 1.5
    )


@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
def test_alpha_and_profile(path, photo, kind):
    alpha = np.uint8(np.clip(X * 2, 0, 255))
    colours = np.rint(photo * (alpha[..., None] / 255)) if kind == "assocalpha" else photo
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    samples = np.uint8(np.dstack([colours, alpha, 0 * alpha]))
    tifffile.imwrite(path, samples, photometric="rgb", extrasamples=[kind, 0], iccprofile=profile)
    image = read_image(path)
    assert abs(image.pixels - photo.astype(int))[alpha > 60].max() <= 2
    assert np.array_equal(image.alpha, alpha) and image.icc_profile == profile


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, float])
def test_measured_fourth_channel_is_not_alpha(path, dtype):
    counts = np.random.default_rng(0).poisson(200, (120, 180, 4)).clip(0, 255)
    counts[~DISC, 3] = 0
    counts = (counts / 255 if dtype is float else counts).astype(dtype)
    image = normalize_image(counts, None, None, None)
    assert image.mask is None and image.quantized.shape[-1] == 4
    tifffile.imwrite(path, counts, photometric="rgb")
    assert np.array_equal(read_image(path).pixels, counts)


@pytest.mark.parametrize("opacity", [128, 255])
def test_alpha_of_an_array(photo, opacity):
    rgba = np.dstack([photo, np.full_like(X, opacity)]).astype(np.uint8) * DISC[..., None]
    image = normalize_image(rgba, None, None, None)
    assert image.has_transparency and np.array_equal(image.mask, DISC)


@pytest.mark.parametrize(
    ("dtype", "no_data", "tag"),
    [("i2", -9999, "-9999"), ("u1", 0, "0"), ("f4", np.nan, "nan"),
     ("f4", np.finfo("f4").min, "-3.40282e+38"), ("f4", -99.9, "-99.9")],
)  # fmt: skip
def test_no_data_pixels_are_masked(path, dtype, no_data, tag):
    heights = np.where(X < 30, no_data, 100 + 30 * DISC).astype(dtype)
    tifffile.imwrite(path, heights, extratags=[(42113, "s", 0, tag, True)])
    for image in (path, np.ma.masked_array(heights, X < 30)):
        labels = fg.segment(image).labels
        assert np.array_equal(labels > 0, X >= 30) and labels.max() == 2


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({"ome": True, "metadata": {
            "PhysicalSizeZ": 1, "PhysicalSizeY": 400, "PhysicalSizeYUnit": "nm",
            "PhysicalSizeX": 2e-4, "PhysicalSizeXUnit": "mm"}}, (1, 0.4, 0.2)),
        ({"imagej": True, "resolution": (5, 2.5), "metadata": {"unit": "micron"}}, (1, 0.4, 0.2)),
        ({"imagej": True, "resolution": (5, 2.5), "metadata": {
            "unit": "\\u00B5m", "spacing": 300, "zunit": "nm"}}, (0.3, 0.4, 0.2)),
        ({"imagej": True, "resolution": (5, 2.5), "metadata": {"unit": "um", "spacing": 2},
          "extratags": [(274, "H", 1, 6, True)]}, (2, 0.2, 0.4)),
    ],
)  # fmt: skip
def test_voxel_sizes(path, options, spacing):
    tifffile.imwrite(path, STACK, **options | {"metadata": options["metadata"] | {"axes": "ZYX"}})
    image = read_image(path)
    assert (image.axes, image.unit, image.spacing) == ("ZYX", "µm", list(spacing))
    assert image.voxel_size == dict(zip("ZYX", spacing, strict=True))


def test_time_axis_has_no_voxel_size(path):
    metadata = {"axes": "TYX", "unit": "nm"}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(0.01, 0.01), metadata=metadata)
    image = read_image(path)
    assert (image.axes, image.voxel_size) == ("TYX", {"Y": 0.1, "X": 0.1})
