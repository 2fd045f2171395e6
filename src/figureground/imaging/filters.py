"""Gaussian blur and finite differences of (*shape, channels) arrays, in any dimension."""

import math

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges


def apply_gaussian_blur(values: Array, sigmas: Array) -> Array:
    """Blur with one sigma per spatial axis and symmetric padding. A sigma under 0.3 is skipped."""
    for axis, sigma in enumerate(sigmas):
        if sigma < 0.3:
            continue
        offsets = np.arange(-math.ceil(2.5 * sigma), math.ceil(2.5 * sigma) + 1)
        taps = np.exp(-0.5 * (offsets / sigma) ** 2, dtype=np.float32)
        length, stride = values.shape[axis], math.prod(values.shape[axis + 1 :])
        lines = np.ascontiguousarray(values, np.float32).reshape(-1, length * stride)
        padded_index = np.pad(np.arange(length), offsets[-1], "symmetric")
        output = np.empty_like(lines)
        chunk_length = max(1, 4096 // stride)
        chunk_count = len(lines) * -(-length // chunk_length)
        arguments = lines, taps / taps.sum(), padded_index, stride, chunk_length, output
        map_row_ranges(_convolve_chunks, chunk_count, lines.size, *arguments)
        values = output.reshape(values.shape)
    return values


@kernel
def _convolve_chunks(
    start: int,
    stop: int,
    lines: Array,
    taps: Array,
    padded_index: Array,
    stride: int,
    chunk_length: int,
    output: Array,
) -> None:
    length, radius = lines.shape[1] // stride, len(taps) // 2
    chunks_per_line = -(-length // chunk_length)
    for chunk in range(start, stop):
        line, position = chunk // chunks_per_line, chunk % chunks_per_line * chunk_length
        end = min(position + chunk_length, length)
        while position < end:
            # Interior positions need no padding, so they are processed as one contiguous vector.
            count = max(min(end, length - radius) - position, 1) if position >= radius else 1
            target = output[line, position * stride : (position + count) * stride]
            target[:] = 0
            for tap in range(len(taps)):
                source, weight = lines[line, padded_index[position + tap] * stride :], taps[tap]
                for i in range(len(target)):
                    target[i] += weight * source[i]
            position += count


def compute_edge_distances(values: Array) -> Array:
    """Return (ndim, *shape) Euclidean distances from each pixel to the next along each axis."""
    shape = values.shape[:-1]
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    distances = np.zeros((len(shape), *shape), np.float32)
    for axis, output in enumerate(distances):
        stride = math.prod(shape[axis + 1 :])
        map_row_ranges(
            _compute_row_distances, len(rows) - stride, rows.size, rows, stride, output.ravel()
        )
        np.moveaxis(output, axis, 0)[-1] = 0
    return distances


@kernel
def _compute_row_distances(start: int, stop: int, rows: Array, stride: int, output: Array) -> None:
    for row in range(start, stop):
        squared_sum = np.float32(0)
        for channel in range(rows.shape[1]):
            difference = rows[np.uint64(row), channel] - rows[np.uint64(row + stride), channel]
            squared_sum += difference * difference
        output[row] = np.sqrt(squared_sum)
