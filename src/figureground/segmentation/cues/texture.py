"""Texture features: per-pixel soft histograms of gradient magnitude and orientation."""

import numpy as np

from figureground.imaging.filters import apply_gaussian_blur
from figureground.runtime.arrays import Array
from figureground.segmentation.cues.colour import compute_soft_histogram

_MIN_MAGNITUDE, _MAX_MAGNITUDE = 0.002, 0.08


def compute_texture_histograms(luminance: Array, spacing: Array) -> Array:
    """Return one bin for flat areas, then one per orientation at each of three magnitudes."""
    smoothed = apply_gaussian_blur(luminance[..., None], 0.6 / spacing)[..., 0]
    gradients = [
        np.gradient(smoothed, float(pixel_size), axis=axis)
        if smoothed.shape[axis] > 1
        else np.zeros_like(smoothed)
        for axis, pixel_size in enumerate(spacing)
    ]
    magnitude = np.sqrt(sum(gradient**2 for gradient in gradients))
    log_range = np.float32(np.log(_MAX_MAGNITUDE / _MIN_MAGNITUDE))
    log_magnitude = np.log((magnitude + 1e-3) / _MIN_MAGNITUDE) / log_range
    magnitude_bins = compute_soft_histogram(log_magnitude, 4)
    if smoothed.ndim == 2:
        gradients += [
            (gradients[0] + sign * gradients[1]) * np.float32(0.5**0.5) for sign in (1, -1)
        ]
    responses = [np.square(np.square(gradient / (magnitude + 1e-9))) for gradient in gradients]
    total_response = sum(responses) + 1e-9
    oriented_bins = [
        magnitude_bins[..., index] * (response / total_response)
        for index in (1, 2, 3)
        for response in responses
    ]
    return np.stack([magnitude_bins[..., 0], *oriented_bins], axis=-1)
