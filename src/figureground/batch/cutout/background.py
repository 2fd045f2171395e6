"""Render a replacement background at a cut-out's size and in its colour profile."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from figureground.batch.cutout.options import Colour
from figureground.imaging.colour_management import convert_profile, remove_grey_profile
from figureground.imaging.compositing import convert_bit_depth
from figureground.io.images.reader import read_rgba
from figureground.runtime.arrays import Array, Shape


def render_background(background: Colour | Path, shape: Shape, profile: bytes | None) -> Array:
    """Return uint8 RGBA that broadcasts to ``shape``. An image is scaled to cover it, centred."""
    if isinstance(background, Path):
        image, source_profile = read_background(background)
        pixels = np.asarray(ImageOps.fit(image, (shape[1], shape[0]), Image.Resampling.LANCZOS))
        return convert_profile(pixels, source_profile, profile)
    colour = np.array([[background]], np.uint8)
    is_black_or_white = background[:3] in ((0, 0, 0), (255, 255, 255))  # exact in every profile
    return colour if is_black_or_white else convert_profile(colour, None, profile)


def read_background(path: Path) -> tuple[Image.Image, bytes | None]:
    """Return the image and its RGB profile. Each process decodes the file once."""
    return _decode_background(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _decode_background(path: Path, modification_time: int) -> tuple[Image.Image, bytes | None]:
    """``modification_time`` only keys the cache."""
    rgba, profile = remove_grey_profile(*read_rgba(path))
    return Image.fromarray(convert_bit_depth(rgba, np.uint8)), profile
