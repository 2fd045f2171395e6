"""PNG encoding."""

import struct
import zlib

import numpy as np
from imagecodecs import PNG, png_encode

from figureground.io.images.stored_image import get_matching_profile
from figureground.runtime.arrays import Array

MAX_PNG_SIDE = 1_000_000  #: libpng's limit on the width and the height
#: The length of the signature and the IHDR chunk, after which the iCCP chunk is inserted.
_HEADER_LENGTH = 33


def encode_png(pixels: Array, profile: bytes | None = None) -> bytes:
    """Encode uint8 or uint16 (H, W) or (H, W, channels). An ICC ``profile`` requires RGBA."""
    if get_matching_profile(pixels[..., :1], profile):  # PNG forbids RGB with a grey profile
        pixels = pixels[..., [0, 3]]
    # Run-length coding of differences is much faster than a match search, and nearly as compact.
    rows = np.ascontiguousarray(pixels)
    png = bytes(png_encode(rows, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.SUB))
    if not profile:
        return png
    body = b"iCCP" + b"ICC profile\0\0" + zlib.compress(profile)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:_HEADER_LENGTH] + chunk + png[_HEADER_LENGTH:]
