"""Two-scale gradient magnitudes, with local and global contrast normalization."""

import numpy as np

from figureground.imaging.filters import apply_gaussian_blur, compute_edge_distances
from figureground.runtime.arrays import Array


def compute_edge_maps(channels: Array, spacing: Array) -> tuple[Array, Array, Array]:
    """Return the gradient at each pixel edge: raw, locally normalized and globally normalized."""
    gradients, contrasts = [], []
    for sigma in (0.7, 1.4):
        gradient = sigma * compute_edge_distances(apply_gaussian_blur(channels, sigma / spacing))
        magnitude = np.sqrt((gradient**2).sum(axis=0))
        local_mean = apply_gaussian_blur(magnitude[..., None], 5 * sigma / spacing)[..., 0]
        gradients.append(gradient)
        contrasts.append(gradient / (local_mean + 0.002))
    sample = magnitude.ravel()[:: magnitude.size // 20_000 * 2 + 1]
    global_scale = float(np.quantile(sample, 0.6)) + 0.001
    return (
        gradients[0] + gradients[1],
        np.sqrt(contrasts[0] * contrasts[1]),
        gradients[1] / global_scale,
    )
