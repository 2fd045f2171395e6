"""Readers for the per-pixel maps that guide a segmentation: masks, seeds and nearness.

Given ``image_pixel_count``, each reader rejects a much larger file from its header.
"""

from pathlib import Path

import numpy as np

from figureground.io.images.reader import read_image
from figureground.io.images.stored_image import StoredImage
from figureground.io.images.strokes import (
    MAX_STROKE_COLOURS,
    find_unique_rows,
    has_soft_edges,
    threshold_strokes,
)
from figureground.runtime.arrays import Array
from figureground.runtime.errors import wrap_read_errors

_SEPARATE_LAYER_HINT = "draw on a separate layer, and save that layer without the photo"


def read_mask(path: Path, image_pixel_count: int | None = None) -> Array:
    """Return the pixels that are not transparent or, in an opaque file, not black.

    Antialiased and feathered edges are thresholded at 50%.
    """
    image = read_image(path, image_pixel_count=image_pixel_count)
    if image.channel_axis is None:
        return image.pixels
    alpha = _get_significant_alpha(image)
    pixels = np.ma.filled(image.pixels, 0) if alpha is None else alpha[..., None]
    if has_soft_edges(pixels):
        with wrap_read_errors(path, "a mask"):
            pixels = threshold_strokes(pixels)
    return np.asarray(pixels.any(axis=-1))


def read_seeds(path: Path, image_pixel_count: int | None = None) -> Array:
    """Return a label map of strokes on a black, white or transparent background.

    Grey values and palette indices are used as labels. Colours are numbered from 1 in ascending
    order of (R, G, B). Antialiased edges are thresholded at 50%.
    """
    image = read_image(path, image_pixel_count=image_pixel_count)
    if image.channel_axis is None:
        return image.pixels
    pixels, alpha = np.ma.filled(image.pixels, 0), _get_significant_alpha(image)
    if image.indices is not None:
        if alpha is not None:
            return np.where(alpha != 0, image.indices, 0)
        pixels = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
        if not has_soft_edges(pixels):
            return image.indices
    is_inverted = alpha is None and _has_white_background(pixels)
    if alpha is not None:  # append alpha as a channel, so that black strokes are nonzero
        coverage = alpha[..., None] / np.float32(alpha.max() or 1)
        premultiplied = np.rint(pixels * coverage).astype(pixels.dtype)
        pixels = np.concatenate([premultiplied, alpha[..., None]], axis=-1)
    elif is_inverted:
        pixels = ~pixels
    with wrap_read_errors(path, "scribbles"):
        if has_soft_edges(pixels):
            pixels = _threshold_seeds(pixels)
        if alpha is None and not is_inverted and (pixels == pixels[..., :1]).all():
            return pixels[..., 0]
        is_stroke = pixels.any(axis=-1)
        stroke_pixels = ~pixels[is_stroke] if is_inverted else pixels[is_stroke]
        colours, colour_indices, _ = find_unique_rows(stroke_pixels)
        if len(colours) > MAX_STROKE_COLOURS:
            raise ValueError(
                f"it has {len(colours)} colours, and the limit is {MAX_STROKE_COLOURS}; "
                f"{_SEPARATE_LAYER_HINT}"
            )
    seeds = np.zeros(is_stroke.shape, np.int32)
    seeds[is_stroke] = colour_indices + 1
    return seeds


def read_nearness(path: Path, unknown: float, image_pixel_count: int | None = None) -> Array:
    """Return a nearness map with NaN at missing pixels, which integer files mark by ``unknown``."""
    image = read_image(path, image_pixel_count=image_pixel_count)
    values = image.pixels
    if image.channel_axis is not None:
        if (values[..., 1:] != values[..., :1]).any():
            raise ValueError(f"{path}: nearness must have one channel, not a colour rendering")
        values = values[..., 0]
    is_missing = np.isinf(values) if values.dtype.kind == "f" else values == unknown
    is_missing = np.ma.filled(is_missing, True)
    if image.opaque is not None:
        is_missing = is_missing | ~image.opaque
    return np.where(is_missing, np.nan, values)


def _get_significant_alpha(image: StoredImage) -> Array | None:
    """Return the alpha channel, unless every pixel has over half of its maximum."""
    alpha = image.alpha
    return None if alpha is None or alpha.min() > alpha.max() / 2 else alpha


def _has_white_background(pixels: Array) -> bool:
    """Return whether 8-bit ``pixels`` are over 50% white and under 10% black."""
    if pixels.dtype != np.uint8:
        return False
    is_mostly_white = np.mean(pixels.min(axis=-1) > 245) > 0.5
    return bool(is_mostly_white and np.mean(pixels.max(axis=-1) < 10) < 0.1)


def _threshold_seeds(pixels: Array) -> Array:
    """Apply ``threshold_strokes``, and raise ValueError if it alters over 30% of the pixels."""
    thresholded = threshold_strokes(pixels)
    if np.mean(abs(thresholded.astype(np.int16) - pixels).max(axis=-1) > 20) > 0.3:
        raise ValueError(
            f"it is a photo, not strokes on a plain background; {_SEPARATE_LAYER_HINT}"
        )
    return thresholded
