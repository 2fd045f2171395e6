"""Row sums and edge samples of a level, and Gershgorin bounds on its gaps."""

from typing import Any

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.locality import sample_indices
from figureground.spectral.sparse_rows import (
    SparseRows,
    compute_magnitude,
    get_entry,
    get_row_range,
)

_SAMPLE_SIZE = 2000


def summarise_rows(
    rows: SparseRows, row_offsets: Array, real_dtype: Any
) -> tuple[Array, Array, Array]:
    """Return each row's sum of real parts, sum of magnitudes, and largest magnitude.

    Both sums are float64, so that they cancel in the Gershgorin bounds if no weight is negative.
    """
    node_count = len(row_offsets) - 1
    outputs = np.empty(node_count), np.empty(node_count), np.empty(node_count, real_dtype)
    map_row_ranges(
        _summarise_rows, node_count, int(row_offsets[-1]), rows, *outputs, row_offsets=row_offsets
    )
    return outputs


def compute_gershgorin_bounds(
    rows: SparseRows, row_offsets: Array, diagonal: Array, radius: Array, mass: Array
) -> tuple[float, float]:
    """Return a lower and an upper bound on the gaps.

    The plain bounds are loose if the order far exceeds a node's degree. The discs may be scaled
    by any positive vector, and a few iterations approximate the optimal one, the Perron vector.
    """
    lower, upper = ((diagonal - radius) / mass).min(), ((diagonal + radius) / mass).max()
    vector, product = mass**-0.5, np.empty(len(mass))
    for _ in range(3 if upper > 2.1 else 0):
        map_row_ranges(
            _multiply_magnitudes, len(mass), int(row_offsets[-1]), rows, vector, product,
            row_offsets=row_offsets,
        )  # fmt: skip
        lower = max(lower, ((diagonal - product / vector) / mass).min())
        upper = min(upper, ((diagonal + product / vector) / mass).max())
        vector = np.sqrt(vector) * np.sqrt(vector + product / mass)
    return float(lower), float(upper)


def sample_entries(rows: SparseRows, row_offsets: Array) -> tuple[Array, Array, Array]:
    """Return the row indices, column indices and magnitudes of evenly spaced entries."""
    entries = sample_indices(int(row_offsets[-1]), _SAMPLE_SIZE)
    row_indices = np.searchsorted(row_offsets, entries, "right") - 1
    columns, magnitudes = row_indices.copy(), np.zeros(len(row_indices))
    _gather_entries(rows, row_indices, entries - row_offsets[row_indices], columns, magnitudes)
    return row_indices, columns, magnitudes


@kernel
def _summarise_rows(
    start: int, stop: int, rows: SparseRows, real_sums: Array, radius: Array, maxima: Array
) -> None:
    for row in range(start, stop):
        real_sum, magnitude_sum, max_bits = 0.0, 0.0, np.int64(0)
        for entry in range(rows.begin[row], rows.end[row]):
            weight = rows.weights[entry]
            magnitude = np.float64(compute_magnitude(weight))
            real_sum += weight.real
            magnitude_sum += magnitude
            # Non-negative floats are ordered like their bits, and an integer maximum vectorises.
            max_bits = max(max_bits, np.float64(magnitude).view(np.int64))
        real_sums[row], radius[row] = real_sum, magnitude_sum
        maxima[row] = np.int64(max_bits).view(np.float64)


@kernel
def _multiply_magnitudes(
    start: int, stop: int, rows: SparseRows, vector: Array, out: Array
) -> None:
    """Compute out = |W| @ vector."""
    for row in range(start, stop):
        total = 0.0
        begin, end, cursor = get_row_range(rows, row)
        for entry in range(begin, end):
            column, weight = get_entry(rows, cursor, entry)
            total += compute_magnitude(weight) * vector[column]
        out[row] = total


@kernel
def _gather_entries(
    rows: SparseRows, row_indices: Array, positions: Array, columns: Array, magnitudes: Array
) -> None:
    """Write the column and magnitude of entry ``positions[i]`` of row ``row_indices[i]``."""
    for index in range(len(row_indices)):
        begin, _, cursor = get_row_range(rows, row_indices[index])
        columns[index], weight = get_entry(rows, cursor, begin + positions[index])
        magnitudes[index] = compute_magnitude(weight)
