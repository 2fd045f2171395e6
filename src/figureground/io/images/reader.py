"""The entry point for reading any image file whole."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from figureground.io.images.formats import detect_format
from figureground.io.images.limits import SizeLimit
from figureground.io.images.photos import read_heif, read_with_pillow
from figureground.io.images.stored_image import StoredImage
from figureground.runtime.arrays import Array, validate_numeric_array
from figureground.runtime.errors import wrap_read_errors


def read_image(
    file: str | os.PathLike[str], channel_axis: int | None = None, spacing: ArrayLike | None = None,
    full_size: bool = False, image_pixel_count: int | None = None,
) -> StoredImage:  # fmt: skip
    """Read ``file`` at full bit depth, with its orientation applied.

    The format is detected from the contents. ``channel_axis`` applies if the file does not name a
    channel axis, and ``spacing`` overrides the file's pixel size. The header is checked against
    ``SizeLimit(full_size, image_pixel_count)`` before any pixel is decoded.
    """
    path, limit = Path(file), SizeLimit(full_size, image_pixel_count)
    with wrap_read_errors(path, "an image"):
        match detect_format(path):
            case "npy":
                image = StoredImage(_map_npy(path), channel_axis)
            case "tiff":
                from figureground.io.images.tiff import read_tiff

                image = read_tiff(path, channel_axis, limit)
            case "zarr":
                from figureground.io.images.slides import read_zarr

                image = read_zarr(path, limit)
            case "heif":
                image = read_heif(path, limit)
            case _:
                image = read_with_pillow(path, limit)
    return image if spacing is None else replace(image, spacing=spacing, voxel_size={}, unit=None)


def read_rgba(
    file: str | os.PathLike[str], channel_axis: int | None = None
) -> tuple[Array, bytes | None]:
    """Return a 2-D image as (H, W, 4) uint8 or uint16, and its ICC profile if it has one."""
    image = read_image(file, channel_axis)
    return image.to_rgba(), image.icc_profile


def _map_npy(path: Path) -> Array:
    """Memory-map the array, which fails without allocating if the file is shorter than declared."""
    return validate_numeric_array(np.lib.format.open_memmap(path, "r"), "the array")
