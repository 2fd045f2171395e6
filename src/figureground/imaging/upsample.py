"""Edge-aware upsampling of labels from the working size to the full size."""

import math

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges

#: The squared colour distance at which a vote's weight falls to one quarter.
_SIGMA_SQUARED = np.float32((0.08 * QUANTIZATION_STEPS) ** 2)
#: The distance along any axis, in coarse pixels, at which a vote's weight falls to zero.
_RADIUS = np.float32(1.51)
#: Loops over a block's pixels are padded to a multiple of this, to avoid a scalar remainder loop.
_SIMD_WIDTH = 8


def upsample_labels(labels: Array, coarse: NormalizedImage, fine: NormalizedImage) -> Array:
    """Label each pixel of ``fine`` by a weighted vote of its 3 x 3 (x 3) nearest coarse pixels.

    ``labels`` has the shape of ``coarse``. As in joint bilateral upsampling, a vote's weight is a
    tent function of distance times 1 / (sigma^2 + |colour difference|^2)^2. Label -1, which marks
    pixels outside the mask, does not vote.
    """
    padding = (1,) * (3 - labels.ndim)
    lengths = list(zip(padding + fine.shape, padding + coarse.shape, strict=True))
    # Per axis: each fine pixel's coordinate on the coarse grid, and each block's first fine index.
    coordinates = tuple(np.float32((np.arange(n) + 0.5) * (m / n) - 0.5) for n, m in lengths)
    block_starts = tuple((2 * np.arange(m + 1) * n + m - 1) // (2 * m) for n, m in lengths)
    block_capacity = math.prod(-(-n // m) for n, m in lengths) + _SIMD_WIDTH
    output = np.empty(padding + fine.shape, np.int32)
    map_row_ranges(
        _upsample_rows, math.prod(coarse.shape[:-1]), output.size,
        labels.reshape(padding + coarse.shape),
        *(image.quantized.reshape(padding + image.quantized.shape) for image in (coarse, fine)),
        coordinates, block_starts, block_capacity, output,
    )  # fmt: skip
    upsampled = output.reshape(fine.shape)
    return upsampled if fine.mask is None else np.where(fine.mask, upsampled, -1)


@kernel
def _upsample_rows(
    start: int, stop: int, labels: Array, coarse: Array, fine: Array,
    coordinates: tuple[Array, ...], block_starts: tuple[Array, ...], block_capacity: int,
    output: Array,
) -> None:  # fmt: skip
    """Label the blocks of coarse rows [start, stop). A block is one coarse pixel's fine pixels."""
    voters, channel_count = np.empty((27, 4), np.int64), fine.shape[3]
    candidates, best_labels = np.empty(27, np.int32), np.empty(block_capacity, np.int32)
    block = np.zeros((3 + channel_count, block_capacity), np.float32)
    votes = np.empty((27, block_capacity), np.float32)
    distances = np.empty(block_capacity, np.float32)
    for row in range(start, stop):
        k, j = divmod(row, labels.shape[1])
        z_range = range(block_starts[0][k], block_starts[0][k + 1])
        y_range = range(block_starts[1][j], block_starts[1][j + 1])
        for i in range(labels.shape[2]):
            x_range = range(np.uint32(block_starts[2][i]), np.uint32(block_starts[2][i + 1]))
            voter_count, candidate_count = _list_voters(labels, k, j, i, voters, candidates)
            is_uniform = candidate_count <= 1
            if not is_uniform:
                size = 0
                for z in z_range:
                    for y in y_range:
                        for x in x_range:
                            index, size = np.uint32(size), size + 1
                            block[0, index], block[1, index] = coordinates[0][z], coordinates[1][y]
                            block[2, index] = coordinates[2][x]
                            for c in range(channel_count):
                                block[3 + c, index] = fine[z, y, x, c]
                size += -size % _SIMD_WIDTH
                _sum_votes(
                    block, size, coarse, voters, voter_count, candidate_count, distances, votes
                )
                for p in range(size):
                    best_labels[p] = candidates[0]
                for candidate in range(1, candidate_count):
                    label = candidates[candidate]
                    for p in range(size):
                        is_better = votes[candidate, p] > votes[0, p]
                        best_labels[p] = label if is_better else best_labels[p]
                        votes[0, p] = max(votes[0, p], votes[candidate, p])
            size = 0
            for z in z_range:
                for y in y_range:
                    for x in x_range:
                        output[z, y, x] = (
                            candidates[0] if is_uniform else best_labels[np.uint32(size)]
                        )
                        size += 1


@kernel
def _list_voters(
    labels: Array, z: int, y: int, x: int, voters: Array, candidates: Array
) -> tuple[int, int]:
    """Collect the labelled neighbours of (z, y, x), and return (voter_count, candidate_count).

    ``candidates`` receives their distinct labels, and ``voters`` rows of (z, y, x, candidate).
    """
    voter_count, candidate_count, candidates[0] = 0, 0, -1
    for k in range(max(z - 1, 0), min(z + 2, labels.shape[0])):
        for j in range(max(y - 1, 0), min(y + 2, labels.shape[1])):
            for i in range(max(x - 1, 0), min(x + 2, labels.shape[2])):
                if labels[k, j, i] >= 0:
                    candidates[candidate_count], candidate = labels[k, j, i], 0  # a sentinel
                    while candidates[candidate] != labels[k, j, i]:
                        candidate += 1
                    voters[voter_count, 0], voters[voter_count, 1] = k, j
                    voters[voter_count, 2], voters[voter_count, 3] = i, candidate
                    voter_count += 1
                    candidate_count = max(candidate_count, candidate + 1)
    return voter_count, candidate_count


@kernel
def _sum_votes(
    block: Array, size: int, coarse: Array, voters: Array, voter_count: int, candidate_count: int,
    distances: Array, votes: Array,
) -> None:  # fmt: skip
    """Fill ``votes[candidate, p]`` for each column p of ``block``, which is (z, y, x, *colour).

    ``distances`` is a work array for sigma^2 plus the squared colour distances.
    """
    for candidate in range(candidate_count):
        for p in range(size):
            votes[candidate, p] = 0
    for n in range(voter_count):
        k, j, i, vote_row = voters[n, 0], voters[n, 1], voters[n, 2], np.uint32(voters[n, 3])
        for p in range(size):
            distances[p] = _SIGMA_SQUARED
        for c in range(coarse.shape[3]):
            colour = np.float32(coarse[k, j, i, c])
            for p in range(size):
                distances[p] += (block[3 + c, p] - colour) * (block[3 + c, p] - colour)
        z, y, x = np.float32(k), np.float32(j), np.float32(i)
        for p in range(size):
            tent = (_RADIUS - abs(block[0, p] - z)) * (_RADIUS - abs(block[1, p] - y))
            votes[vote_row, p] += (
                tent * (_RADIUS - abs(block[2, p] - x)) / (distances[p] * distances[p])
            )
