"""Phone photos and animations: colour profiles, frames, and conversion to RGBA."""

import io
import shutil
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms

from figureground.io.images.reader import read_image, read_rgba

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COLOUR = 180, 100, 80
FRAMES = [Image.new("RGB", (64, 48), colour) for colour in (COLOUR, "green", "blue")]
#: Linear RGB to linear sRGB, by H.273 primaries code: BT.709, BT.2020 and Display P3.
TO_SRGB = {
    1: np.eye(3),
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
#: Signal to linear light, by H.273 transfer code, for signals above the linear toe.
TO_LINEAR = {
    1: lambda signal: ((signal + 0.099) / 1.099) ** (1 / 0.45),
    4: lambda signal: signal**2.2,
    8: lambda signal: signal,
    13: lambda signal: ((signal + 0.055) / 1.055) ** 2.4,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "no suffix"


def write_nclx_image(path, kind, primaries, transfer):
    if kind == "AVIF":
        pixels = np.asarray(FRAMES[0])
        path.write_bytes(imagecodecs.avif_encode(pixels, primaries=primaries, transfer=transfer))
    else:
        heif = pillow_heif.from_pillow(FRAMES[0])
        heif.save(path, color_primaries=primaries, transfer_characteristics=transfer)


def convert_to_srgb(colour, profile):
    pixel = Image.new("RGB", (1, 1), tuple(colour))
    converted = ImageCms.profileToProfile(
        pixel, io.BytesIO(profile), ImageCms.createProfile("sRGB")
    )
    return converted.getpixel((0, 0))


def test_rotated_heic_and_avif(path):
    colours = np.uint8([[(200, 60, 40), (110, 160, 200)], [(30, 180, 60), (240, 240, 230)]])
    stored = colours.repeat(32, axis=0).repeat(48, axis=1)
    expected = np.rot90(stored, -1).astype(int)
    shutil.copy(Path(__file__).parent / "data/rotated.heic", path)
    pixels = read_image(path).pixels
    assert pixels.flags.owndata and abs(pixels - expected).mean() < 3
    (exif := Image.Exif())[274] = 6
    Image.fromarray(stored).save(path, "AVIF", exif=exif)
    assert abs(read_image(path).pixels - expected).mean() < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_corrupt_exif_is_ignored(path, photo, kind):
    Image.fromarray(photo).save(path, kind, exif=b"Exif\0\0garbage!", dpi=(72, 72))
    assert read_image(path).pixels.shape == photo.shape


@pytest.mark.parametrize("kind", ["AVIF", "JPEG", "PNG", "WEBP"])
def test_pillow_pixel_limit_is_not_applied(path, monkeypatch, kind):
    FRAMES[0].save(path, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(path).pixels.shape == (48, 64, 3) and Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("kind", ["AVIF", "HEIC"])
@pytest.mark.parametrize(("primaries", "transfer"), [(12, 13), (9, 1), (12, 4), (1, 8)])
def test_nclx_becomes_an_icc_profile(path, kind, primaries, transfer):
    write_nclx_image(path, kind, primaries, transfer)
    rgba, profile = read_rgba(path)
    np.testing.assert_allclose(rgba[0, 0, :3], COLOUR, atol=2)
    linear = TO_SRGB[primaries] @ TO_LINEAR[transfer](np.array(COLOUR) / 255)
    expected = 255 * (1.055 * linear ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(convert_to_srgb(COLOUR, profile), expected, atol=1.5)


@pytest.mark.parametrize("primaries", [4, 5, 6, 7, 8, 10, 11, 22])
def test_every_primaries_code_has_an_rgb_profile(path, primaries):
    write_nclx_image(path, "AVIF", primaries, 13)
    profile = read_image(path).icc_profile
    np.testing.assert_allclose(convert_to_srgb((128,) * 3, profile), 128, atol=1)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_grey_card_is_displayed_as_mid_grey(path, transfer):
    """ITU-R BT.2408 puts an 18% grey card at 38% of the signal range in both PQ and HLG."""
    write_nclx_image(path, "AVIF", 9, transfer)
    grey = convert_to_srgb((round(255 * 0.38),) * 3, read_image(path).icc_profile)
    # PQ is display-referred, and the card is 26 of 203 cd/m^2. HLG is scene-referred.
    np.testing.assert_allclose(grey, 100 if transfer == 16 else 118, atol=2)


@pytest.mark.parametrize("kind", ["AVIF", "HEIC"])
@pytest.mark.parametrize(("primaries", "transfer"), [(1, 13), (2, 2)])
def test_srgb_and_unspecified_nclx_have_no_profile(path, kind, primaries, transfer):
    write_nclx_image(path, kind, primaries, transfer)
    assert read_image(path).icc_profile is None


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "HEIC", "PPM"])
def test_unread_frames_cause_a_warning(path, kind):
    def write_frames(frames):
        if kind == "HEIC":
            heif = pillow_heif.HeifFile()
            for frame in frames:
                heif.add_from_pillow(frame)
            heif.save(path)
        elif kind == "PPM":
            path.write_bytes(b"".join(b"P6 64 48 255\n" + frame.tobytes() for frame in frames))
        else:
            frames[0].save(path, kind, save_all=True, append_images=frames[1:])

    write_frames(FRAMES)
    with pytest.warns(UserWarning, match="it has 3 frames"):
        np.testing.assert_allclose(read_image(path).pixels, np.asarray(FRAMES[0]), atol=4)
    write_frames(FRAMES[:1])
    assert read_image(path).pixels.shape == (48, 64, 3)


def test_avif_sequence_without_a_still_image(path):
    FRAMES[0].save(path, "AVIF", save_all=True, append_images=FRAMES[1:])
    path.write_bytes(path.read_bytes().replace(b"meta", b"free", 1).replace(b"avif", b"avis", 1))
    with pytest.warns(UserWarning, match="it has 3 frames"):
        np.testing.assert_allclose(read_image(path).pixels, np.asarray(FRAMES[0]), atol=4)


def test_heic_with_a_sequence_track_causes_a_warning(path):
    # pillow-heif writes no tracks, so append those of an animated AVIF.
    FRAMES[0].save(path, "AVIF", save_all=True, append_images=FRAMES[1:])
    tracks = path.read_bytes()[path.read_bytes().index(b"moov") - 4 :]
    pillow_heif.from_pillow(FRAMES[0]).save(path)
    path.write_bytes(path.read_bytes().replace(b"miaf", b"msf1", 1) + tracks)
    with pytest.warns(UserWarning, match="it has multiple frames"):
        read_image(path)


def test_jpeg_with_a_gain_map_is_not_an_animation(path):
    FRAMES[0].save(path, "MPO", save_all=True, append_images=FRAMES[1:2])
    np.testing.assert_allclose(read_image(path).pixels, np.asarray(FRAMES[0]), atol=4)


@pytest.mark.parametrize("name", ["image.npy", "image.tif"])
@pytest.mark.parametrize("channel_count", [3, 4])
def test_rgba_reader_uses_channel_axis(tmp_path, photo, name, channel_count):
    expected = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    if channel_count == 4:
        expected[:10, :, 3] = 0
    planes = np.moveaxis(expected[..., :channel_count], -1, 0)
    np.save(tmp_path / "image.npy", planes)
    tifffile.imwrite(tmp_path / "image.tif", planes, photometric="minisblack")
    assert np.array_equal(read_rgba(tmp_path / name, channel_axis=0)[0], expected)


def test_rgba_reader_rejects_measured_channels(tmp_path):
    np.save(tmp_path / "image.npy", np.random.default_rng(0).poisson(50, (4, 30, 40)))
    with pytest.raises(ValueError, match=r"grey or RGB image, not shape \(30, 40, 4\)"):
        read_rgba(tmp_path / "image.npy", channel_axis=0)
