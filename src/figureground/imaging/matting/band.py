"""A sparse representation of the pixels near a mask boundary."""

from dataclasses import dataclass

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.runtime.compilation import kernel

#: The width of the band on each side of the boundary, in pixels.
BAND_RADIUS = 12
#: Chamfer costs of an axial and a diagonal step. Their ratio approximates sqrt(2).
_AXIAL_COST, _DIAGONAL_COST = 5, 7


@dataclass(frozen=True, eq=False)
class Band:
    shape: Shape
    rows: Array  #: (n,), in row-major order
    columns: Array  #: (n,)
    distance: Array  #: (n,), float32: pixels from the boundary, positive inside the mask
    windows: Array  #: (n, 9): 3 x 3 neighbour indices; the centre replaces any outside the band


def find_band(mask: Array, visible: Array) -> Band:
    """Return the visible pixels within ``BAND_RADIUS`` of a boundary between visible pixels."""
    max_cost = BAND_RADIUS * _AXIAL_COST
    costs = np.full(np.add(mask.shape, 2), max_cost, np.int16)
    _compute_chamfer_distance(mask, visible, costs)
    flat_indices = np.flatnonzero((costs[1:-1, 1:-1] < max_cost) & visible)
    rows, columns = np.divmod(flat_indices.astype(np.int32), np.int32(mask.shape[1]))
    distance = costs[rows + 1, columns + 1] / np.float32(_AXIAL_COST) + np.float32(0.5)
    signed_distance = np.where(mask[rows, columns], distance, -distance)
    windows = np.empty((len(rows), 9), np.uint32)
    _find_windows(rows, columns, windows)
    return Band(mask.shape, rows, columns, signed_distance, windows)


@kernel
def _compute_chamfer_distance(mask: Array, visible: Array, costs: Array) -> None:
    """Reduce ``costs``, which is padded by one pixel, to the distance from the boundary pixels."""
    height, width = mask.shape
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            right = min(x + 1, width - 1)
            if mask[y, x] != mask[y, right] and visible[y, x] and visible[y, right]:
                costs[y + 1, x + 1] = costs[y + 1, right + 1] = 0
            if mask[y, x] != mask[below, x] and visible[y, x] and visible[below, x]:
                costs[y + 1, x + 1] = costs[below + 1, x + 1] = 0
    for direction in (1, -1):
        oriented_costs = costs[::direction, ::direction]
        for y in range(1, height + 1):
            previous_row, row, left_cost = (
                oriented_costs[y - 1],
                oriented_costs[y],
                oriented_costs[y, 0] + 0,
            )
            for x in range(width):
                axial_cost, diagonal_cost = (
                    previous_row[x + 1] + _AXIAL_COST,
                    min(previous_row[x], previous_row[x + 2]) + _DIAGONAL_COST,
                )
                left_cost = min(min(row[x + 1], axial_cost, diagonal_cost), left_cost + _AXIAL_COST)
                row[x + 1] = left_cost


@kernel
def _find_windows(rows: Array, columns: Array, windows: Array) -> None:
    for window_row in range(3):
        cursor = 0  # monotonic, because the pixels are in row-major order
        for centre in range(len(rows)):
            y, left = rows[centre] + window_row - 1, columns[centre] - 1
            while cursor < len(rows) and (
                rows[cursor] < y or (rows[cursor] == y and columns[cursor] < left)
            ):
                cursor += 1
            windows[centre, 3 * window_row : 3 * window_row + 3] = centre
            for neighbour in range(cursor, min(cursor + 3, len(rows))):
                if rows[neighbour] == y and columns[neighbour] - left < 3:
                    windows[centre, 3 * window_row + columns[neighbour] - left] = neighbour
