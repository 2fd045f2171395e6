"""YOLO segmentation labels: one line per object, with its class and one polygon."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

#: The simplification error, in pixels. A contour is at least sqrt(2) / 4 from any pixel centre.
_TOLERANCE = 0.35
#: The (row, column) offsets of a pixel's left, lower, right and upper neighbour.
_NEIGHBOUR_OFFSETS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])


def encode_yolo_labels(objects: Array) -> bytes:
    """``objects`` is (H, W), with 0 on the background and labels 1..m. Every class is 0."""
    lines = []
    for _, contours in sorted(_find_contours(np.ascontiguousarray(objects, np.int32)).items()):
        coordinates = (_join_contours(contours) / objects.shape[::-1]).ravel().tolist()
        lines.append("0" + " %.6f" * len(coordinates) % tuple(coordinates) + "\n")
    return "".join(lines).encode()


def _find_contours(objects: Array) -> dict[int, list[Array]]:
    """Return the outer and inner contours of each label, as (points, 2) arrays of x and y."""
    # Every contour includes the left edge of the first pixel of some horizontal run.
    is_untraced_start = np.ones(objects.shape, bool)
    np.not_equal(objects[:, 1:], objects[:, :-1], out=is_untraced_start[:, 1:])
    starts = np.flatnonzero(is_untraced_start)
    contours: dict[int, list[Array]] = {}
    for start in starts[objects.take(starts) > 0].tolist():
        y, x = divmod(start, objects.shape[1])
        if is_untraced_start[y, x]:
            point_count = _trace_contour(objects, y, x, is_untraced_start, np.empty((0, 2)))
            contour = np.empty((point_count, 2))
            _trace_contour(objects, y, x, is_untraced_start, contour)
            contours.setdefault(int(objects[y, x]), []).append(contour[_select_vertices(contour)])
    return contours


@kernel
def _trace_contour(
    objects: Array, start_y: int, start_x: int, is_untraced_start: Array, contour: Array
) -> int:
    """Follow the contour from a pixel's left edge, and return its number of pixel edges.

    Clears ``is_untraced_start`` along it, and stores the edges' midpoints that fit in ``contour``.
    """

    def is_in_object(y: int, x: int) -> bool:
        is_in_image = 0 <= y < objects.shape[0] and 0 <= x < objects.shape[1]
        return bool(is_in_image and objects[y, x] == objects[start_y, start_x])

    y, x, side, count = start_y, start_x, 0, 0
    while not count or (y, x, side) != (start_y, start_x, 0):
        normal, tangent = _NEIGHBOUR_OFFSETS[side], _NEIGHBOUR_OFFSETS[(side + 1) % 4]
        if count < len(contour):
            contour[count, 0], contour[count, 1] = x + (1 + normal[1]) / 2, y + (1 + normal[0]) / 2
        count += 1
        is_untraced_start[y, x] &= side != 0
        if not is_in_object(y + tangent[0], x + tangent[1]):
            side = (side + 1) % 4
        elif is_in_object(y + tangent[0] + normal[0], x + tangent[1] + normal[1]):
            y, x, side = y + tangent[0] + normal[0], x + tangent[1] + normal[1], (side + 3) % 4
        else:
            y, x = y + tangent[0], x + tangent[1]
    return count


@kernel
def _select_vertices(contour: Array) -> Array:
    """Return a mask of the points that Douglas-Peucker simplification keeps."""
    count, start = len(contour), 0
    is_kept = np.zeros(count, np.bool_)
    is_kept[0] = is_kept[count // 3] = is_kept[2 * count // 3] = True  # at least a triangle
    while start < count:
        stop = start + 1
        while stop < count and not is_kept[stop]:
            stop += 1
        x, y = contour[start, 0], contour[start, 1]
        dx, dy = contour[stop % count, 0] - x, contour[stop % count, 1] - y
        farthest_index, max_deviation = start, _TOLERANCE * (dx**2 + dy**2) ** 0.5
        for index in range(start + 1, stop):
            deviation = abs((contour[index, 0] - x) * dy - (contour[index, 1] - y) * dx)
            if deviation > max_deviation:
                farthest_index, max_deviation = index, deviation
        is_kept[farthest_index] = True
        start = stop if farthest_index == start else start
    return is_kept


def _join_contours(contours: list[Array]) -> Array:
    """Return one polygon, with a shortest zero-width bridge to each hole and component."""
    polygon, *remaining = sorted(contours, key=len, reverse=True)
    for contour in remaining:
        index, start = _find_nearest_points(polygon, contour)
        polygon = np.concatenate(
            [polygon[: index + 1], contour[start:], contour[: start + 1], polygon[index:]]
        )
    return polygon


@kernel
def _find_nearest_points(first: Array, second: Array) -> tuple[int, int]:
    min_squared_distance, nearest_indices = np.inf, (0, 0)
    for j in range(len(first)):
        for k in range(len(second)):
            squared_distance = (first[j, 0] - second[k, 0]) ** 2 + (first[j, 1] - second[k, 1]) ** 2
            if squared_distance < min_squared_distance:
                min_squared_distance, nearest_indices = squared_distance, (j, k)
    return nearest_indices
