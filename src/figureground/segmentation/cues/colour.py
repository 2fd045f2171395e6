"""Opponent colour channels and their per-pixel soft histograms."""

import numpy as np

from figureground.runtime.arrays import Array

#: Columns: luminance, red-green, yellow-blue. The transform is linear, so an image and its
#: negative have the same colour distances.
_RGB_TO_OPPONENT = np.array([[0.3, 1, 0.5], [0.59, -1, 0.5], [0.11, 0, -1]], np.float32)
_CHROMA_RANGE = 0.25


def convert_to_opponent_channels(values: Array, is_rgb: bool) -> Array:
    """Convert RGB to opponent channels and amplify low chroma. Return other images unchanged."""
    if not is_rgb:
        return values
    channels: Array = (values.reshape(-1, 3) @ _RGB_TO_OPPONENT).reshape(values.shape)
    chroma = channels[..., 1:]
    chroma *= 0.3 / (abs(chroma) + 0.15)
    return channels


def compute_colour_histograms(channels: Array, is_rgb: bool) -> Array:
    """Concatenate each pixel's soft histogram of every channel. RGB luminance has weight 0.35."""
    if is_rgb:
        histograms = [0.35 * compute_soft_histogram(channels[..., 0] + 0.5, 10)]
        histograms += [
            compute_soft_histogram(channels[..., index] / (2 * _CHROMA_RANGE) + 0.5, 11)
            for index in (1, 2)
        ]
    else:
        histograms = [
            compute_soft_histogram(channel + 0.5, 10) for channel in np.moveaxis(channels, -1, 0)
        ]
    return np.concatenate(histograms, axis=-1)


def compute_soft_histogram(values: Array, bin_count: int) -> Array:
    """Interpolate each value in [0, 1] between its two nearest bins, on a new last axis."""
    bin_distance = abs(np.linspace(0, bin_count - 1, 257)[:, None] - np.arange(bin_count))
    lookup_table = np.maximum(0, 1 - bin_distance).astype(np.float32)
    histogram: Array = lookup_table.take(np.rint(np.clip(values, 0, 1) * 256).astype(int), axis=0)
    return histogram
