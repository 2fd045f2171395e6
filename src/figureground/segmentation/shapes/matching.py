"""Hyperedges: the edgels that lie on the outline of a placed template, and the fit to them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges, run_parallel
from figureground.segmentation.shapes.contours import Edgels
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.template import Template

#: An edgel supports an outline within this many pixels plus this fraction of the shape's radius.
_BASE_TOLERANCE, _RELATIVE_TOLERANCE = 2.0, 0.06
#: The sine of the largest angle between an edgel's normal and the outline's, without slack.
_MAX_SINE = 0.45
#: Level k of the lookup table has cells of 2^k pixels. An edgel is found from _REACH cells away.
_LEVEL_COUNT, _REACH = 4, 2
#: The doubled angle at the middle of each orientation bin, as ``_match_points`` numbers them.
_BIN_DIRECTIONS = np.exp(1j * np.pi / 8 * np.array([1, 3, 7, 5, -1, -3, -7, -5]))


class Matches(NamedTuple):
    """Each array is (poses, outline points)."""

    weight: Array  #: the edgel's strength, reduced by its distance and angle; 0 if there is none
    residual: Array  #: its offset along the outward normal, in pixels


def compute_tolerance(poses: Poses) -> Array:
    """Return the largest distance, in pixels, between each outline and an edgel on it."""
    return _BASE_TOLERANCE + _RELATIVE_TOLERANCE * poses.radius


class EdgelMatcher:
    """Looks up, in constant time, the best edgel near any position and orientation."""

    def __init__(self, edgels: Edgels, shape: Shape) -> None:
        self.edgels, self.shape = edgels, shape
        position, normal, strength = edgels
        #: Row 0 has no strength, and stands for an empty cell.
        self._records = np.zeros((len(strength) + 1, 5), np.float32)
        self._records[1:].T[:] = position.real, position.imag, normal.real, normal.imag, strength
        alignment = (normal[:, None] ** 2 * _BIN_DIRECTIONS.conj()).real
        priority = (strength[:, None] * (alignment - 0.35)).astype(np.float32)
        self._table = np.zeros((_LEVEL_COUNT, *shape, len(_BIN_DIRECTIONS)), np.int32)

        def fill_level(level: int) -> None:
            table, cells = self._table[level], (position + 0.5 + 0.5j) / 2**level
            _fill_table(cells, priority, np.zeros(table.shape, np.float32), table)

        run_parallel(*(partial(fill_level, level) for level in range(_LEVEL_COUNT)))

    def match_outlines(self, poses: Poses, template: Template, slack: float = 1) -> Matches:
        """Match each outline point to an edgel within ``slack`` times the tolerance."""
        points, normals = template.points, template.normals
        weight, residual = np.zeros((2, len(poses), len(points)), np.float32)
        map_row_ranges(
            _match_points, len(poses), 8 * weight.size,
            poses.centre, poses.axis, poses.aspect, slack * compute_tolerance(poses),
            _MAX_SINE * slack**0.5, points, normals, self._table, self._records, weight, residual,
        )  # fmt: skip
        return Matches(weight, residual)

    def refine_poses(self, poses: Poses, template: Template, slack: float) -> Poses:
        """Take one damped Gauss-Newton step of each outline towards its edgels."""
        weight, residual = self.match_outlines(poses, template, slack)
        jacobian = compute_jacobian(poses, template)
        weighted = jacobian.mT * weight[:, None]
        information = weighted @ jacobian + np.eye(jacobian.shape[-1]) * 0.3
        step = np.linalg.solve(information, weighted @ residual[..., None])[..., 0].T
        relative_step = (step / poses.radius).clip(-0.3, 0.3)
        return Poses(
            poses.centre + (step[1] + 1j * step[2]) * poses.axis / abs(poses.axis),
            poses.axis * np.exp(relative_step[3] + 1j * relative_step[0]),
            poses.aspect * np.exp(relative_step[4]) if template.is_stretchable else poses.aspect,
        )


def compute_jacobian(poses: Poses, template: Template) -> Array:
    """Return (poses, points, parameters): each point's outward motion per unit of a parameter.

    The parameters are rotation, a shift along each of the two axes, scale and, if the template
    is stretchable, aspect. Rotation, scale and aspect are in units of 1 / radius.
    """
    u, v, aspect = template.points.real, template.points.imag, poses.aspect[:, None]
    # In the frame of the pose's own axes, the terms do not depend on its rotation and scale.
    normal_u, normal_v = aspect * template.normals.real, template.normals.imag
    length = np.sqrt(normal_u**2 + normal_v**2)
    normal_u, normal_v = normal_u / length, normal_v / length
    u, v = u / np.sqrt(aspect), v * np.sqrt(aspect)
    columns = [normal_v * u - normal_u * v, normal_u, normal_v, normal_u * u + normal_v * v]
    if template.is_stretchable:
        columns.append(normal_v * v)
    return np.stack(columns, axis=1, dtype=np.float32).mT


@kernel
def _fill_table(cells: Array, priority: Array, best: Array, table: Array) -> None:
    """Store 1 + each edgel's index in the nearby cells and bins for which it is the best."""
    for edgel in range(len(cells)):
        x, y = cells[edgel].real, cells[edgel].imag
        for row in range(max(int(y) - _REACH, 0), min(int(y) + _REACH + 1, table.shape[0])):
            for column in range(max(int(x) - _REACH, 0), min(int(x) + _REACH + 1, table.shape[1])):
                dy, dx = row + 0.5 - y, column + 0.5 - x
                closeness = np.float32(1 / (3 + dx * dx + dy * dy))
                y_index, x_index = np.uint32(row), np.uint32(column)
                for index in range(8):
                    value, old_value = (
                        priority[edgel, index] * closeness,
                        best[y_index, x_index, index],
                    )
                    best[y_index, x_index, index] = max(value, old_value)
                    old_edgel = table[y_index, x_index, index]
                    table[y_index, x_index, index] = edgel + 1 if value > old_value else old_edgel


@kernel
def _match_points(
    start: int, stop: int, centre: Array, axis: Array, aspect: Array, tolerance: Array,
    max_sine: float, points: Array, normals: Array, table: Array, records: Array,
    weight: Array, residual: Array,
) -> None:  # fmt: skip
    """The loop over points has no branches, so that its cache misses overlap."""
    height, width = table.shape[1:3]
    for pose in range(start, stop):
        level = 0
        while level < _LEVEL_COUNT - 1 and tolerance[pose] > (2 * _REACH) << level:
            level += 1
        distance_factor, sine_factor = 1 / tolerance[pose] ** 2, 1 / max_sine**2
        for index in range(len(points)):
            point, normal = points[index], normals[index]
            point = centre[pose] + axis[pose] * complex(point.real, aspect[pose] * point.imag)
            normal = axis[pose] * complex(aspect[pose] * normal.real, normal.imag)
            doubled = normal * normal
            is_steep = abs(doubled.real) < abs(doubled.imag)
            orientation = np.uint32(4 * (doubled.imag < 0) + 2 * (doubled.real < 0) + is_steep)
            row = np.uint32(min(max(int(point.imag + 0.5), 0), height - 1) >> level)
            column = np.uint32(min(max(int(point.real + 0.5), 0), width - 1) >> level)
            edgel = np.uint32(table[level, row, column, orientation])
            inverse = normal.conjugate() * (1 / np.sqrt(normal.real**2 + normal.imag**2))
            offset = (complex(records[edgel, 0], records[edgel, 1]) - point) * inverse
            sine = records[edgel, 2] * inverse.imag + records[edgel, 3] * inverse.real
            closeness = max(1 - (offset.real**2 + 0.25 * offset.imag**2) * distance_factor, 0.0)
            alignment = max(1 - sine**2 * sine_factor, 0.0)
            weight[pose, index] = records[edgel, 4] * closeness**2 * alignment
            residual[pose, index] = offset.real
