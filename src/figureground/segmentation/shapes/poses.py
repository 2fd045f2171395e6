"""``Poses``: placements of a template in an image. A point is the complex number column + i row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from figureground.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Poses:
    """Pose k maps the template point u + iv to ``centre[k] + axis[k] * (u + i aspect[k] v)``."""

    centre: Array
    axis: Array  #: complex: the rotation and the scale
    aspect: Array

    @classmethod
    def from_parts(cls, *parts: Poses) -> Self:
        fields = zip(*((part.centre, part.axis, part.aspect) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, rows: Any) -> Poses:
        return Poses(self.centre[rows], self.axis[rows], self.aspect[rows])

    @cached_property
    def radius(self) -> Array:
        """The radius, in pixels, of the disc that has the placed template's area."""
        radius: Array = abs(self.axis) * np.sqrt(self.aspect)
        return radius

    @property
    def minor_radius(self) -> Array:
        return np.asarray(abs(self.axis) * np.minimum(self.aspect, 1))

    def transform_points(self, points: Array) -> Array:
        """Return (poses, points): the template's ``points`` in the image."""
        stretched = points.real + 1j * self.aspect[:, None] * points.imag
        placed: Array = self.centre[:, None] + self.axis[:, None] * stretched
        return placed

    def transform_normals(self, normals: Array) -> Array:
        """Return (poses, normals): the template's unit ``normals`` in the image."""
        rotated = self.axis[:, None] * (self.aspect[:, None] * normals.real + 1j * normals.imag)
        unit_normals: Array = rotated / abs(rotated)
        return unit_normals

    def invert_points(self, points: Array) -> Array:
        """Return the template coordinates of image ``points``, which broadcast to (poses, n)."""
        stretched = (points - self.centre[:, None]) / self.axis[:, None]
        inverted: Array = stretched.real + 1j * (stretched.imag / self.aspect[:, None])
        return inverted
