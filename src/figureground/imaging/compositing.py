"""Alpha compositing and cropping of RGBA arrays, in 8 or 16 bits and not premultiplied."""

import numpy as np

from figureground.runtime.arrays import Array

#: (top, left, bottom, right), the last two exclusive. It may extend beyond the image.
type CropBox = tuple[int, int, int, int]


def convert_bit_depth(pixels: Array, dtype: np.dtype[np.generic] | type[np.generic]) -> Array:
    """Convert between uint8 and uint16, rounding to the nearest value."""
    if pixels.dtype == dtype:
        return pixels
    if pixels.dtype == np.uint8:
        return pixels * np.uint16(257)
    return ((pixels + np.uint32(128)) // 257).astype(np.uint8)


def composite_over(foreground: Array, background: Array) -> Array:
    """Return ``foreground`` over ``background``, which is an image or a single RGBA colour."""
    opaque = np.iinfo(foreground.dtype).max
    alpha = np.ascontiguousarray(foreground[..., 3])
    packed_foreground, packed_background = (
        np.ascontiguousarray(pixels).view(f"u{4 * foreground.itemsize}")  # one integer per pixel
        for pixels in (foreground, convert_bit_depth(background, foreground.dtype))
    )
    is_opaque = alpha == opaque
    result: Array = np.where(is_opaque[..., None], packed_foreground, packed_background).view(
        alpha.dtype
    )
    partial = np.unravel_index(np.flatnonzero((alpha > 0) & ~is_opaque), alpha.shape)
    front, back = (pixels[partial].astype(np.float32) for pixels in (foreground, result))
    front_weight = front[:, 3:]
    back_weight = back[:, 3:] * (1 - front_weight / opaque)
    total_weight = front_weight + back_weight
    colours = (front[:, :3] * front_weight + back[:, :3] * back_weight) / total_weight
    result[partial] = np.rint(np.hstack([colours, total_weight]))
    return result


def compute_crop_box(alpha: Array, margin: float) -> CropBox:
    """Return the bounding box of ``alpha``, grown by ``margin`` times its longer side.

    A side on which the subject leaves the image gets no margin, which would expose the cut.
    """
    is_visible = alpha > np.iinfo(alpha.dtype).max // 50  # ignore imperceptible haze
    if not is_visible.any():
        is_visible = alpha > 0
    rows, columns = np.flatnonzero(is_visible.any(axis=1)), np.flatnonzero(is_visible.any(axis=0))
    top, left, bottom, right = (
        int(rows[0]),
        int(columns[0]),
        int(rows[-1] + 1),
        int(columns[-1] + 1),
    )
    padding = round(margin * max(bottom - top, right - left))
    height, width = alpha.shape
    return (
        top - padding if top > 0 else 0,
        left - padding if left > 0 else 0,
        bottom + padding if bottom < height else height,
        right + padding if right < width else width,
    )


def crop_pixels(rgba: Array, box: CropBox, pad: bool) -> Array:
    """Crop to ``box``. Its part outside the image is transparent if ``pad``, or else omitted."""
    top, left, bottom, right = box
    cropped = rgba[max(top, 0) : bottom, max(left, 0) : right]
    if not pad:
        return cropped
    height, width = rgba.shape[:2]
    return np.pad(cropped, np.maximum([(-top, bottom - height), (-left, right - width), (0, 0)], 0))
