"""Blur a photo's background, more strongly where its depth differs more from the subject's.

The blur is a normalized convolution in which the subject has weight 0, so that its colours cannot
form a halo. It is computed in linear light, at the lowest resolution that represents it.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from figureground.imaging.compositing import composite_over
from figureground.runtime.arrays import Array

#: The blur at the subject's own depth, then three steps up to the farthest, relative to ``sigma``.
_SIGMA_FRACTIONS = np.linspace(0.4, 1, 4)
#: The smallest blur's standard deviation at the reduced resolution, in pixels.
_MIN_REDUCED_SIGMA = 2.0
#: The width of the zone around the subject that also has weight 0, relative to the longer side.
_GUARD_WIDTH = 0.004
#: The weight of inpainted pixels, which determine the result only far from any background.
_INPAINTED_WEIGHT = 1e-3
_GAMMA = 2.2


def blur_background(rgba: Array, cutout: Array, phase: Array, sigma: float) -> Array:
    """Return ``cutout`` over the blurred background of ``rgba``, with the alpha of ``rgba``.

    ``phase`` is the (H, W) depth map. ``sigma`` is the largest standard deviation, in pixels.
    """
    opaque = np.iinfo(rgba.dtype).max
    background = _compute_blurred_background(rgba, cutout[..., 3], phase, sigma)
    if background is None:
        return rgba
    if rgba[..., 3].min() < opaque:  # the cut-out's alpha includes the photo's own
        coverage = cutout[..., 3] / np.maximum(rgba[..., 3], 1).astype(np.float32)
        cutout = np.dstack(
            [cutout[..., :3], np.rint(coverage.clip(0, 1) * opaque).astype(rgba.dtype)]
        )
    result = composite_over(cutout, background)
    result[..., 3] = rgba[..., 3]
    result[rgba[..., 3] == 0] = 0
    return result


def _compute_blurred_background(
    rgba: Array, alpha: Array, phase: Array, sigma: float
) -> Array | None:
    """Return an opaque RGBA image, or None if the subject leaves no background."""
    opaque = np.iinfo(rgba.dtype).max
    height, width = alpha.shape
    scale = min(1, _MIN_REDUCED_SIGMA / (sigma * _SIGMA_FRACTIONS[0]))
    size = max(1, round(width * scale)), max(1, round(height * scale))

    def downsample_map(values: Array) -> Array:
        return _resize_map(values, size, Image.Resampling.BOX)

    is_subject = downsample_map(alpha > 0) > 0
    guard_width = max(1, round(_GUARD_WIDTH * max(size)))
    visibility = rgba[..., 3] / np.float32(opaque)
    mean_visibility = downsample_map(visibility)
    weights = mean_visibility * ~ndimage.maximum_filter(is_subject, 2 * guard_width + 1)
    if not weights.any() or not is_subject.any():
        return None
    to_linear = np.linspace(0, 1, opaque + 1, dtype=np.float32) ** _GAMMA
    colours = np.dstack([downsample_map(to_linear[rgba[..., c]] * visibility) for c in range(3)])
    colours /= np.maximum(mean_visibility, 1e-9)[..., None]
    nearest = tuple(
        ndimage.distance_transform_edt(weights == 0, return_distances=False, return_indices=True)
    )
    defocus = _compute_defocus(downsample_map(phase), is_subject, weights > 0)[nearest]
    levels = ndimage.gaussian_filter(defocus, sigma * scale) * (len(_SIGMA_FRACTIONS) - 1)
    weights = np.maximum(weights, _INPAINTED_WEIGHT)[..., None]
    weighted = np.concatenate([colours[nearest] * weights, weights], axis=-1)
    blurred = np.zeros_like(colours)
    for level, fraction in enumerate(_SIGMA_FRACTIONS):
        sums = ndimage.gaussian_filter(weighted, sigma * scale * fraction, axes=(0, 1))
        blurred += (1 - abs(levels - level)).clip(0)[..., None] * sums[..., :3] / sums[..., 3:]
    background = np.full_like(rgba, opaque)
    for channel in range(3):
        encoded = blurred[..., channel] ** (1 / _GAMMA) * opaque
        upsampled = _resize_map(encoded, (width, height), Image.Resampling.BICUBIC)
        background[..., channel] = np.rint(upsampled).clip(0, opaque)
    return background


def _compute_defocus(phase: Array, is_subject: Array, is_background: Array) -> Array:
    """Return the distance from the subject's depth, from 0 to 1; 1 if the depth is constant."""
    distance = abs(phase - np.median(phase[is_subject]))
    max_distance = np.percentile(distance[is_background], 95)
    defocus: Array = distance / max_distance if max_distance > 0 else np.ones_like(distance)
    return defocus.clip(0, 1)


def _resize_map(values: Array, size: tuple[int, int], resampling: Image.Resampling) -> Array:
    return np.asarray(
        Image.fromarray(values.astype(np.float32, copy=False)).resize(size, resampling)
    )
