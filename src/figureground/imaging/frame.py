"""Removal of a thin, single-colour frame around an image."""

from dataclasses import replace

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.runtime.arrays import Array

#: The maximum width of a frame, as a fraction of the image's shorter side.
_MAX_RELATIVE_WIDTH = 0.03
_COLOUR_TOLERANCE = 0.08 * QUANTIZATION_STEPS


def remove_frame(image: NormalizedImage) -> NormalizedImage:
    """Replace a frame on all four sides by edge padding; return ``image`` if it has no frame."""
    max_width = int(_MAX_RELATIVE_WIDTH * min(image.shape))
    if len(image.shape) != 2 or image.mask is not None or not max_width:
        return image
    pixels = image.quantized
    sides = [pixels, pixels[::-1], pixels.swapaxes(0, 1), pixels.swapaxes(0, 1)[::-1]]
    colour = np.median(pixels[0], axis=0)
    if _compute_match_fractions(pixels[:1], colour)[0] <= 0.9:  # fast path for most images
        return image
    fractions = np.array(
        [_compute_match_fractions(side[: max_width + 2], colour) for side in sides]
    )
    width = int(np.append((fractions > 0.9).all(axis=0), False).argmin())
    # A frame ends along a whole side, whereas a plain background ends only near a shape. Two
    # such sides suffice, because the content may have the frame's colour along the other two.
    if not 0 < width <= max_width or (fractions[:, width + 1] < 0.5).sum() < 2:
        return image
    width += 2  # include the rows that blur or compression has mixed with the frame
    interior = pixels[width:-width, width:-width]
    return replace(image, quantized=np.pad(interior, [(width, width)] * 2 + [(0, 0)], "edge"))


def _compute_match_fractions(rows: Array, colour: Array) -> Array:
    """Return the fraction of each row's pixels that are within the tolerance of ``colour``."""
    fractions: Array = (abs(rows - colour).max(axis=-1) < _COLOUR_TOLERANCE).mean(axis=1)
    return fractions
