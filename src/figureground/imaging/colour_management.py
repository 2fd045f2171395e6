"""Convert RGBA pixels between ICC profiles. A profile of None is sRGB."""

import io
import warnings

import numpy as np
from PIL import Image, ImageCms

from figureground.runtime.arrays import Array


def remove_grey_profile(rgba: Array, profile: bytes | None) -> tuple[Array, bytes | None]:
    """Convert pixels with a greyscale profile to sRGB. Return other pixels unchanged."""
    if not profile or profile[16:20] != b"GRAY":
        return rgba, profile
    ramp = Image.fromarray(np.arange(256, dtype=np.uint8)[None])
    curve = np.asarray(_transform_image(ramp, profile, None, "RGB"))[0, :, 1]
    opaque = np.iinfo(rgba.dtype).max
    table = np.interp(np.linspace(0, 255, opaque + 1), np.arange(256), curve * (opaque / 255))
    converted = rgba.copy()
    converted[..., :3] = np.rint(table).astype(rgba.dtype)[rgba[..., :1]]
    return converted, None


def convert_profile(rgba: Array, source: bytes | None, target: bytes | None) -> Array:
    """Convert (H, W, 4) uint8 pixels from the RGB profile ``source`` to ``target``."""
    if source == target:
        return rgba
    return np.asarray(_transform_image(Image.fromarray(rgba), source, target, "RGBA"))


def _transform_image(
    image: Image.Image, source: bytes | None, target: bytes | None, mode: str
) -> Image.Image:
    profiles = [
        io.BytesIO(data) if data else ImageCms.createProfile("sRGB") for data in (source, target)
    ]
    try:
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        return ImageCms.profileToProfile(image, profiles[0], profiles[1], intent, mode) or image
    except ImageCms.PyCMSError as error:
        warnings.warn(
            f"colours are not converted, because an ICC profile is invalid: {error}", stacklevel=1
        )
        return image.convert(mode)
