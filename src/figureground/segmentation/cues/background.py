"""Edges of the regions that differ from a uniform background colour, as in microscopy."""

import numpy as np

from figureground.imaging.filters import apply_gaussian_blur, compute_edge_distances
from figureground.runtime.arrays import Array, sigmoid


def compute_background_edges(channels: Array, spacing: Array) -> Array:
    """Return one edge map per axis, in about [0, 1]; near 0 unless one colour dominates."""
    smoothed = apply_gaussian_blur(channels, 0.7 / spacing)
    sample_slice = slice(None, None, channels[..., 0].size // 20_000 * 2 + 1)
    background = np.median(smoothed.reshape(-1, channels.shape[-1])[sample_slice], axis=0)
    distance = np.linalg.norm(smoothed - background, axis=-1, keepdims=True)
    sorted_sample = np.sort(distance.ravel()[sample_slice])
    threshold = 0.8 * _compute_otsu_threshold(sorted_sample) + 1e-3
    uniformity = 1 / (1 + (3 * float(np.median(sorted_sample)) / threshold) ** 4)
    return uniformity * compute_edge_distances(sigmoid((distance / threshold - 1) * 6))


def _compute_otsu_threshold(sorted_values: Array) -> float:
    """Return the value that maximizes the between-class variance."""
    lower_count = np.arange(1, len(sorted_values) + 1)
    centred_sum = (sorted_values - sorted_values.mean()).cumsum()
    variance = centred_sum**2 / (lower_count * (len(lower_count) + 1 - lower_count))
    return float(sorted_values[np.argmax(variance)])
