"""Quantization of pixels of any dtype and range to at most eight int16 channels."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import map_row_ranges

#: The number of steps across an image's range. With a power of two, no integer input lands on a
#: rounding tie.
QUANTIZATION_STEPS = 2**14
_MAX_CHANNEL_COUNT = 8
#: The range of an image that has no edges is widened to this many of its own rounding steps.
_MIN_RANGE_IN_STEPS = 1024


def _sample_pixels(pixels: Array, mask: Array | None, max_count: int) -> Array:
    """Return at most ``max_count`` evenly strided pixels inside ``mask``, as float64 rows."""
    rows = pixels.reshape(-1, pixels.shape[-1])
    if mask is None:
        return rows[:: len(rows) // max_count * 2 + 1].astype(float)
    indices = np.flatnonzero(mask)
    return rows[indices[:: len(indices) // max_count * 2 + 1]].astype(float)


def project_principal_components(pixels: Array, mask: Array | None) -> tuple[Array, Array]:
    """Project the channels onto at most eight principal components of the pixels in ``mask``.

    Returns the projection, and the components as the columns of a matrix.
    """
    sample = _sample_pixels(pixels, mask, 20_000)
    mean = sample.mean(axis=0)
    centred = (sample - mean) / (abs(sample - mean).max() or 1)
    components = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_MAX_CHANNEL_COUNT]
    rows = [(row - mean) @ components for row in pixels]
    # The offset restores the magnitude relative to which quantize_pixels detects rounding error.
    return np.stack(rows) + abs(mean).max(), components


def quantize_pixels(pixels: Array, mask: Array | None) -> Array:
    """Map the range of ``pixels``, less outliers, linearly to +-QUANTIZATION_STEPS / 2."""
    low, high = float(pixels.min()), float(pixels.max())
    if high - low <= 1e-7 * max(abs(low), abs(high)):
        return np.zeros(pixels.shape, np.int16)
    # Clip outliers, so that a few hot pixels do not compress the rest of the range.
    sample = np.sort(_sample_pixels(pixels, mask, 100_000), axis=None)
    lower, upper = sample[len(sample) // 5000], sample[-1 - len(sample) // 5000]
    if upper - lower > 1e-6 * (high - low):
        low, high = max(low, 2 * lower - upper), min(high, 2 * upper - lower)
    if step := _detect_banding_step(pixels, sample):
        margin = max(0, _MIN_RANGE_IN_STEPS * step - (high - low)) / 2
        low, high = low - margin, high + margin

    def quantize_values(values: Array) -> Array:
        fractions: Array = np.clip((values.astype(float) - low) / (high - low), 0, 1)
        return np.rint((fractions - 0.5) * QUANTIZATION_STEPS).astype(np.int16)

    output, lookup_table = np.empty(pixels.shape, np.int16), None
    if pixels.dtype in (np.uint8, np.uint16):
        lookup_table = quantize_values(np.arange(np.iinfo(pixels.dtype).max + 1))
    rows_per_chunk = max(1, 2**16 // pixels[0].size)  # a chunk fits in the CPU cache

    def quantize_chunks(start: int, stop: int) -> None:
        for index in range(start, stop):
            rows = slice(index * rows_per_chunk, (index + 1) * rows_per_chunk)
            chunk = pixels[rows]
            output[rows] = (
                quantize_values(chunk) if lookup_table is None else lookup_table.take(chunk)
            )

    map_row_ranges(quantize_chunks, -(-len(pixels) // rows_per_chunk), pixels.size // 4)
    return output


def _detect_banding_step(pixels: Array, sorted_sample: Array) -> float:
    """Return the step between values if all edges are banding due to rounding; otherwise 0.

    Stretching the contrast of such an image, a blank wall for example, would make the bands sharp.
    """
    is_distinct = np.diff(sorted_sample) > 1e-6 * abs(sorted_sample).max()
    levels = sorted_sample[np.append(True, is_distinct)]
    if not 5 <= len(levels) <= 256:
        return 0
    step = float(np.median(np.diff(levels)))
    if step > abs(levels).max() / 20:  # a drawing with a few evenly spaced tones
        return 0
    # Scan lazily in overlapping chunks, because most images have an edge in the first chunk.
    chunks = (pixels[start : start + 17].astype(float) for start in range(0, len(pixels), 16))
    axes = range(pixels.ndim - 1)
    gradients = (abs(np.diff(chunk, axis=axis)) for chunk in chunks for axis in axes)
    return step if all(gradient.max(initial=0) < 3.5 * step for gradient in gradients) else 0
