"""Encode a finished image as PNG, WebP or JPEG."""

import io

import numpy as np
from PIL import Image

from figureground.imaging.colour_management import remove_grey_profile
from figureground.imaging.compositing import composite_over, convert_bit_depth
from figureground.io.images.png import MAX_PNG_SIDE, encode_png
from figureground.runtime.arrays import Array

_MAX_SIDES = {"png": MAX_PNG_SIDE, "webp": 16_383, "jpeg": 65_500}
_QUALITY = 95
_WHITE = np.full(4, 255, np.uint8)


def encode_photo(pixels: Array, icc_profile: bytes | None, format_name: str) -> bytes:
    """Encode an (H, W, 4) RGBA image or an (H, W) mask, in 8 or 16 bits.

    Only PNG keeps 16 bits. JPEG has no alpha, so the image is composited over white.
    """
    if max(pixels.shape[:2]) > (max_side := _MAX_SIDES[format_name]):
        raise ValueError(
            f"format {format_name} allows at most {max_side:,} pixels a side; "
            f"the image is {pixels.shape[1]:,} x {pixels.shape[0]:,}"
        )
    if format_name == "png":
        return encode_png(pixels, icc_profile)
    is_mask = pixels.ndim == 2
    pixels, icc_profile = remove_grey_profile(pixels, icc_profile)
    if format_name == "jpeg" and not is_mask:
        pixels = composite_over(pixels, _WHITE)[..., :3]
    settings = {"subsampling": 0} if format_name == "jpeg" else {"lossless": is_mask, "method": 2}
    image = Image.fromarray(convert_bit_depth(pixels, np.uint8))
    image.save(
        buffer := io.BytesIO(), format_name, quality=_QUALITY, icc_profile=icc_profile, **settings
    )
    return buffer.getvalue()
