"""The pixel counts of the convex hulls of run-length encoded objects.

As in scikit-image, a hull encloses the midpoints of the pixels' edges or the voxels' faces, and
contains each pixel whose centre lies within or on it.
"""

from itertools import pairwise

import numpy as np

from figureground.imaging.runs import LABEL, PLANE, ROW, START, STOP, find_group_bounds
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

_TOLERANCE = 1e-9


def compute_convex_areas(runs: Array, axis_count: int) -> Array:
    """Return one count for each label of ``runs``, which must be sorted lexicographically."""
    row_bounds = find_group_bounds(runs[:, :START])
    rows = runs[row_bounds[:-1]]  # one run per row of each object, from its first pixel to its last
    rows[:, STOP] = runs[row_bounds[1:] - 1, STOP]
    bounds = find_group_bounds(rows[:, [LABEL]])
    if axis_count == 3:
        counts = (_count_hull_voxels(rows[start:stop]) for start, stop in pairwise(bounds))
        return np.fromiter(counts, np.int64)
    areas, y = np.zeros(len(bounds) - 1, np.int64), rows[:, ROW].copy()
    stack = np.empty((3 * np.diff(bounds).max(initial=0), 2), np.int64)
    # Each row of a hull has stop - start pixels, and its stop mirrors a start.
    _subtract_hull_starts(y, rows[:, START].copy(), bounds, stack, areas)
    _subtract_hull_starts(y, -rows[:, STOP], bounds, stack, areas)
    return areas


@kernel
def _subtract_hull_starts(y: Array, x: Array, bounds: Array, stack: Array, areas: Array) -> None:
    """Subtract the first column of every row of each hull, by Andrew's monotone chain.

    ``stack`` holds the vertices in half pixels, so that the arithmetic is exact.
    """
    for index in range(len(areas)):
        size = 0
        for row in range(bounds[index], bounds[index + 1]):
            for offset in range(-1, 2):
                new_y, new_x = 2 * y[row] + offset, 2 * x[row] - 1 + offset * offset
                while size >= 2:
                    base_y, base_x = stack[size - 2, 0], stack[size - 2, 1]
                    rise, shift = stack[size - 1, 0] - base_y, stack[size - 1, 1] - base_x
                    if rise * (new_x - base_x) > shift * (new_y - base_y):
                        break
                    size -= 1
                stack[size, 0], stack[size, 1] = new_y, new_x
                size += 1
        for vertex in range(1, size):
            base_y, base_x = stack[vertex - 1, 0], stack[vertex - 1, 1]
            rise, shift = stack[vertex, 0] - base_y, stack[vertex, 1] - base_x
            for step in range(base_y % 2, rise, 2):
                areas[index] += -(base_x * rise + shift * step) // (2 * rise)


def _count_hull_voxels(rows: Array) -> int:
    from scipy.spatial import ConvexHull  # a slow import, which only volumes need

    ends = np.concatenate([rows[:, PLANE:STOP], rows[:, [PLANE, ROW, STOP]] - (0, 0, 1)])
    ends -= ends.min(axis=0)
    if np.linalg.matrix_rank(ends - ends[0]) == 3:  # most row ends cannot be near a vertex
        ends = ends[ConvexHull(ends).vertices]
    face_centres = ends[:, None] + np.concatenate([np.eye(3), -np.eye(3)]) / 2
    equations = ConvexHull(face_centres.reshape(-1, 3)).equations
    return int(_count_inner_voxels(equations, *(ends.max(axis=0) + 1)))


@kernel
def _count_inner_voxels(equations: Array, depth: int, height: int, width: int) -> int:
    """Count the voxels of a box at which no row of ``equations`` times (z, y, x, 1) is positive."""
    count = 0
    for z in range(depth):
        for y in range(height):
            first, last = 0.0, width - 1.0
            for facet in range(len(equations)):
                slope = equations[facet, 2]
                slack = _TOLERANCE - equations[facet, 0] * z - equations[facet, 1] * y
                slack -= equations[facet, 3]
                if slope * first > slack and slope * last > slack:
                    last = first - 1
                elif slope * last > slack:
                    last = np.floor(slack / slope)
                elif slope * first > slack:
                    first = np.ceil(slack / slope)
                if last < first:
                    break
            count += max(0, int(last - first) + 1)
    return count
