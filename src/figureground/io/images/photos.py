"""Readers for 2-D formats: HEIC through libheif, and the others through Pillow."""

import logging
import threading
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from figureground.io.images.formats import get_conversion_hint
from figureground.io.images.limits import SizeLimit, check_stored_size, require_bytes
from figureground.io.images.stored_image import (
    StoredImage,
    apply_orientation,
    get_matching_profile,
    remove_premultiplication,
)
from figureground.runtime.arrays import Array

_ORIENTATION_TAG = 274
_MAX_DEFLATE_RATIO = 1032
_UNIDENTIFIED_MESSAGE = "it is damaged, or in an unsupported format: save it as PNG, JPEG or TIFF"
#: The further frames of these formats are gain maps, previews or layers of the same image.
_SINGLE_IMAGE_FORMATS = "MPO", "PSD"
_pixel_limit_lock = threading.Lock()
# libpng logs a warning for every interlaced file, although it decodes the file correctly.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read_heif(path: Path, limit: SizeLimit) -> StoredImage:
    """Read the primary image of a HEIF file. libheif applies the orientation."""
    from pillow_heif import open_heif

    from figureground.io.images.nclx import create_icc_profile

    heif = open_heif(path, convert_hdr_to_8bit=False)
    _check_size(path, heif.size, 3, limit)
    profile = heif.info.get("icc_profile") or create_icc_profile(heif.info.get("nclx_profile"))
    image = _split_alpha(np.array(heif), profile)  # a copy: the buffer is freed with the file
    if len(heif) > 1 or _has_sequence_brand(path):
        _warn_unread_frames(path, len(heif) if len(heif) > 1 else None, "primary image")
    if heif.premultiplied_alpha and image.alpha is not None:
        return replace(image, pixels=remove_premultiplication(image.pixels, image.alpha))
    return image


def read_with_pillow(path: Path, limit: SizeLimit) -> StoredImage:
    """Read the first frame of a file in any format that Pillow identifies."""
    with _open_image(path, limit) as image:
        samples, orientation = _decode_samples(image, path), 1
        with suppress(Exception):  # a corrupt EXIF block does not affect the pixels
            orientation = image.getexif().get(_ORIENTATION_TAG, 1)
        indices = apply_orientation(np.asarray(image), orientation) if image.mode == "P" else None
        profile = image.info.get("icc_profile")
        if image.format == "AVIF" and not profile:
            profile = _read_avif_profile(path)
        if image.format not in _SINGLE_IMAGE_FORMATS and getattr(image, "is_animated", False):
            _warn_unread_frames(path, getattr(image, "n_frames", None))
    return _split_alpha(apply_orientation(samples, orientation), profile, indices)


def _open_image(path: Path, limit: SizeLimit) -> Image.Image:
    """Open ``path`` under ``limit`` instead of Pillow's lower, process-wide pixel limit."""
    with _pixel_limit_lock:
        pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        image = None
        try:
            image = Image.open(path)
            _check_size(path, image.size, len(image.getbands()), limit)
            if image.format == "PNG":
                _check_png_length(path, image)
            elif image.format == "AVIF":  # this decoder reads Pillow's limit again when it loads
                image.load()
        except UnidentifiedImageError:
            raise ValueError(get_conversion_hint(path) or _UNIDENTIFIED_MESSAGE) from None
        except BaseException:
            if image:
                image.close()
            raise
        finally:
            Image.MAX_IMAGE_PIXELS = pillow_limit
    return image


def _check_size(path: Path, size: tuple[int, int], channel_count: int, limit: SizeLimit) -> None:
    limit.check_shape(size[::-1], channel_count)
    check_stored_size((*size[::-1], channel_count), [path.stat().st_size])


def _check_png_length(path: Path, image: Image.Image) -> None:
    """Reject a file that is too short for its header. Pillow would fill the rest with zeros."""
    with path.open("rb") as file:
        bit_depth = file.read(25)[-1]  # in the IHDR chunk
    byte_count = image.width * image.height * len(image.getbands()) * bit_depth // 8
    require_bytes(image.size[::-1], byte_count // _MAX_DEFLATE_RATIO, [path.stat().st_size])


def _decode_samples(image: Image.Image, path: Path) -> Array:
    """Return grey or RGB samples, followed by alpha if there is any."""
    # Pillow truncates 16-bit colour to 8 bits, and rescales Netpbm values, which may be labels.
    if image.format == "PNG" and ";16" in str(getattr(image, "tile", "")):
        from imagecodecs import png_decode

        return np.asarray(png_decode(path.read_bytes()))
    if image.format == "PPM" and image.mode in ("L", "I", "RGB"):
        import netpbmfile

        frames = netpbmfile.imread(path).reshape(-1, *image.size[::-1], len(image.getbands()))
        if len(frames) > 1:
            _warn_unread_frames(path, len(frames))
        return np.asarray(frames[0])
    if image.has_transparency_data:
        return np.asarray(image.convert("LA" if image.mode in ("L", "LA") else "RGBA"))
    is_grey = image.mode != "P" and len(image.getbands()) == 1
    return np.asarray(image if is_grey or image.mode == "RGB" else image.convert("RGB"))


def _read_avif_profile(path: Path) -> bytes | None:
    """Return an ICC profile for the nclx box, which Pillow ignores and libheif parses."""
    from pillow_heif import open_heif

    from figureground.io.images.nclx import create_icc_profile

    try:
        heif = open_heif(path)
    except ValueError:  # a sequence that lacks the primary image that AVIF requires
        return None
    return create_icc_profile(heif.info.get("nclx_profile"))


def _has_sequence_brand(path: Path) -> bool:
    """Return whether the ftyp box declares an image sequence, which pillow-heif does not expose."""
    with path.open("rb") as file:
        header = file.read(256)
    return b"msf1" in header[: int.from_bytes(header[:4])]


def _warn_unread_frames(path: Path, frame_count: int | None, frame_read: str = "first") -> None:
    warnings.warn(
        f"{path}: it has {frame_count or 'multiple'} frames, and only the {frame_read} is read: "
        "save each frame to a separate file, or all as an ImageJ time series",
        stacklevel=1,
    )


def _split_alpha(
    samples: Array, profile: bytes | None, indices: Array | None = None
) -> StoredImage:
    pixels, alpha = np.atleast_3d(samples.astype(samples.dtype.name, copy=False)), None
    if pixels.shape[-1] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
    profile = get_matching_profile(pixels, profile)
    return StoredImage(pixels, -1, alpha=alpha, indices=indices, icc_profile=profile, axes="YX")
