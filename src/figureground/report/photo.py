"""Prepare the image that is embedded in the page."""

import base64
import io
from contextlib import suppress

import numpy as np
from PIL import Image

from figureground.imaging.resize import get_middle_slice, resize_nearest
from figureground.io.images.stored_image import StoredImage, get_matching_profile
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array

_MAX_SIDE_LENGTH = 1600
#: Larger opaque images are embedded as JPEG instead of PNG.
_MAX_LOSSLESS_PIXEL_COUNT = 400_000


def load_display_image(scene: Scene, image: StoredImage) -> tuple[Image.Image, Array]:
    """Return the RGBA image (a volume's middle slice) and its superpixel map, at display size."""
    superpixels = get_middle_slice(scene.atoms)
    scale = min(1, _MAX_SIDE_LENGTH / max(superpixels.shape))
    shape = tuple(max(1, round(side * scale)) for side in superpixels.shape)
    display_superpixels = resize_nearest(superpixels, shape)
    photo, profile = _read_photo(scene, image)
    pixels = np.array(photo.resize((shape[1], shape[0]), reducing_gap=2).convert("RGBA"))
    pixels[display_superpixels < 0] = 0  # the page must not leak masked-out pixels
    photo = Image.fromarray(pixels)
    photo.info["icc_profile"] = profile
    return photo, display_superpixels


def encode_image(photo: Image.Image) -> str:
    """Return ``photo`` as a PNG or JPEG data URL."""
    content, profile = io.BytesIO(), photo.info["icc_profile"]
    if (
        photo.width * photo.height <= _MAX_LOSSLESS_PIXEL_COUNT
        or np.asarray(photo)[..., 3].min() < 255
    ):
        photo.save(content, "PNG", icc_profile=profile, compress_level=3)
        return make_data_url("image/png", content.getvalue())
    photo.convert("RGB").save(content, "JPEG", icc_profile=profile, quality=92, subsampling=0)
    return make_data_url("image/jpeg", content.getvalue())


def make_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _read_photo(scene: Scene, image: StoredImage) -> tuple[Image.Image, bytes | None]:
    """Return an 8-bit photo with its ICC profile; for other images, the scene's preview."""
    if scene.atoms.ndim == 2:
        with suppress(ValueError):
            rgba, profile = image.to_rgba(), image.icc_profile
            if rgba.dtype == np.uint8 and rgba.shape[:2] == scene.atoms.shape:
                return Image.fromarray(rgba), get_matching_profile(rgba[..., :3], profile)
    return Image.fromarray(scene.preview), None
