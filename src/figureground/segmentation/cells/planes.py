"""Maps an image's channels to the cell network's input: luminance, and two chroma planes."""

from dataclasses import dataclass, replace

import numpy as np

from figureground.runtime.arrays import Array

#: The rows are luminance and two chroma axes. All have one norm, and grey has luminance 1.
_OPPONENT_AXES = (
    np.array([[1, 1, 1], [1.5**0.5, -(1.5**0.5), 0], [0.5**0.5, 0.5**0.5, -(2**0.5)]]) / 3
)
#: A channel is amplified at most this many times more than the strongest, since it may be noise.
_MAX_RELATIVE_GAIN = 8
_MAX_SAMPLE_COUNT = 200_000
_BLOCK_SIDE = 32


def measure_channel_ranges(samples: Array) -> Array:
    """Return the range of each column of ``samples``, without outliers such as hot pixels."""
    low, high = np.quantile(samples, [2e-4, 1 - 2e-4], axis=0)
    ranges = high - low if (high > low).any() else np.ptp(samples, axis=0)
    return np.asarray(np.maximum(ranges, ranges.max() / _MAX_RELATIVE_GAIN or 1))


def compute_plane_weights(ranges: Array) -> Array:
    """Return the (planes, channels) matrix that equalizes ``ranges`` and mixes the channels.

    Channels beyond the third are added in turn to the first three.
    """
    axes = np.ones((1, 1)) if len(ranges) == 1 else _OPPONENT_AXES[:, np.arange(len(ranges)) % 3]
    return np.asarray(axes / ranges, np.float32)


@dataclass(frozen=True, eq=False)
class PlaneTransform:
    """Maps pixels (..., channels) to the network's float32 planes (1 or 3, ...)."""

    background: Array  #: the median of each channel
    weights: Array  #: (planes, channels)
    padding: Array | None  #: the colour of the image's padding, which becomes the background

    def __call__(self, pixels: Array) -> Array:
        planes = np.zeros((len(self.weights), *pixels.shape[:-1]), np.float32)
        for channel in np.flatnonzero(self.weights.any(axis=0)):
            deviation = np.subtract(
                pixels[..., channel], self.background[channel], dtype=np.float32
            )
            for plane, weight in zip(planes, self.weights[:, channel], strict=True):
                plane += weight * deviation
        if self.padding is not None:
            planes *= (pixels != self.padding).any(axis=-1)
        return planes

    def remove_contrast(self) -> PlaneTransform:
        """Return a transform that maps every pixel to the background."""
        return replace(self, weights=0 * self.weights)


def fit_plane_transform(windows: Array, channel: int | None = None) -> PlaneTransform:
    """Fit to ``windows`` (N, H, W, channels). With a ``channel`` index, the others are ignored."""
    padding = _detect_padding(windows)
    samples = windows.reshape(-1, windows.shape[-1])
    samples = samples[:: len(samples) // _MAX_SAMPLE_COUNT * 2 + 1]
    if padding is not None:
        samples = samples[(samples != padding).any(axis=1)]
    channels = list(range(samples.shape[1])) if channel is None else [channel]
    selected = samples[:, channels].astype(np.float32)
    mixing = compute_plane_weights(measure_channel_ranges(selected))
    if len(channels) not in (1, 3):
        # A channel that is nearly the negative of the first would cancel it in the luminance.
        covariance = np.cov(selected.T, bias=True)
        deviations = np.sqrt(covariance.diagonal())
        mixing[:, covariance[0] < -0.7 * deviations[0] * deviations] *= -1
    weights = np.zeros((len(mixing), samples.shape[1]), np.float32)
    weights[:, channels] = mixing
    return PlaneTransform(np.median(samples[::7], axis=0).astype(np.float32), weights, padding)


def _detect_padding(windows: Array) -> Array | None:
    """Return the colour that fills whole blocks, if most other blocks lack it and are not flat.

    The flat background of a noiseless image is not padding, as it touches the blocks with cells.
    """
    count, height, width, channel_count = windows.shape
    rows, columns = height // _BLOCK_SIDE, width // _BLOCK_SIDE
    blocks = windows[:, : rows * _BLOCK_SIDE : 4, : columns * _BLOCK_SIDE : 4]
    side = _BLOCK_SIDE // 4
    blocks = blocks.reshape(count * rows, side, columns, side, channel_count).swapaxes(1, 2)
    blocks = blocks.reshape(-1, side**2, channel_count)
    is_flat = (blocks == blocks[:, :1]).all(axis=(1, 2))
    if not is_flat.any():
        return None
    colours, counts = np.unique(blocks[is_flat, 0], axis=0, return_counts=True)
    colour: Array = colours[counts.argmax()]
    matches = (blocks == colour).all(axis=2)
    is_content = ~matches.any(axis=1) & ~is_flat
    return colour if is_content.sum() > max(8, 0.6 * (~matches).mean(axis=1).sum()) else None
