"""``Template``: a named shape or a user's mask, centred at 0 and scaled to the unit disc's area."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from figureground.imaging.resize import downsample_array
from figureground.runtime.arrays import Array, require_choice, validate_numeric_array
from figureground.segmentation.shapes.poses import Poses

SHAPE_NAMES = "circle", "ellipse", "rectangle"

_POINT_COUNT = 64
#: The longer side, in pixels, to which a mask's bounding box is resampled, and its padding.
_RASTER_SIDE, _RASTER_MARGIN = 160, 24


@dataclass(frozen=True, eq=False)
class Template:
    """Every prefix of ``points`` and of ``interior`` is spread over the whole shape."""

    points: Array  #: evenly spaced on the outline
    normals: Array  #: outward, of unit length
    interior: Array  #: points inside the shape
    extent: complex  #: the width + i height of its bounding box
    distance: Array  #: a raster of the signed distance from the outline; positive inside
    origin: complex  #: the centroid's position in that raster
    scale: float  #: raster pixels per unit
    name: str | None  #: one of ``SHAPE_NAMES``, or None for a user's mask

    @property
    def is_stretchable(self) -> bool:
        """Whether a pose may change the aspect ratio."""
        return self.name in ("ellipse", "rectangle")

    def measure_pose(self, pose: Poses) -> tuple[complex, float]:
        """Return width + i height, and degrees. A named shape's width is its longer side."""
        size = abs(pose.axis[0]) * complex(self.extent.real, pose.aspect[0] * self.extent.imag)
        degrees = -np.angle(pose.axis[0], deg=True)
        if not self.is_stretchable:
            return size, 0 if self.name else degrees
        if size.imag > size.real:
            size, degrees = complex(size.imag, size.real), degrees + 90
        return size, (degrees + 90) % 180 - 90

    def subsample_outline(self, point_count: int) -> Template:
        return replace(self, points=self.points[:point_count], normals=self.normals[:point_count])

    def compute_depth(self, points: Array) -> Array:
        """Return the signed distance of ``points`` from the outline; positive inside."""
        positions = self.origin + self.scale * points
        coordinates = positions.imag, positions.real
        return np.asarray(ndimage.map_coordinates(self.distance, coordinates, order=1, cval=-9.0))


def build_template(shape: str | ArrayLike) -> Template:
    """Validate ``shape``: one of ``SHAPE_NAMES``, or a 2-D mask."""
    if isinstance(shape, str):
        require_choice(shape, "shape", SHAPE_NAMES)
        return _build_named_template(shape)
    mask = validate_numeric_array(shape, "shape")
    if mask.ndim != 2:
        raise ValueError(f"shape must be a name or a 2-D bool template; got shape {mask.shape}")
    if not ((mask == 0) | (mask == mask.max())).all():
        raise ValueError("shape must be a bool template; got values other than 0 and its maximum")
    if not mask.any():
        raise ValueError("shape is an empty template: no pixel is True")
    mask = mask[ndimage.find_objects((mask != 0).view(np.uint8))[0]] != 0
    zoom = _RASTER_SIDE / max(mask.shape)
    coverage = downsample_array(mask, tuple(max(round(zoom * side), 1) for side in mask.shape))
    # Blurring by half of a source pixel removes the staircase of a small mask.
    resampled = ndimage.gaussian_filter(np.pad(coverage, _RASTER_MARGIN), min(zoom / 2, 3)) > 0.5
    if not resampled.any():
        raise ValueError(f"shape has no part wider than 1/{_RASTER_SIDE} of its length; fill it")
    return _trace_template(resampled, None)


@cache
def _build_named_template(name: str) -> Template:
    side = _RASTER_SIDE + 2 * _RASTER_MARGIN
    offsets = abs(np.indices((side, side)) - (side - 1) / 2)
    norm = offsets.max(axis=0) if name == "rectangle" else np.hypot(*offsets)
    return _trace_template(norm < _RASTER_SIDE / 2, name)


def _trace_template(mask: Array, name: str | None) -> Template:
    inside, outside = map(ndimage.distance_transform_edt, (mask, ~mask))
    distance = np.where(mask, inside - 0.5, 0.5 - outside)
    positions = np.arange(mask.shape[1]) + 1j * np.arange(mask.shape[0])[:, None]
    origin, scale = positions[mask].mean(), np.sqrt(mask.sum() / np.pi)
    positions = (positions - origin) / scale
    gradient_y, gradient_x = np.gradient(ndimage.gaussian_filter(mask.astype(float), 2))
    gradient = gradient_x + 1j * gradient_y
    # The gradient vanishes along the middle of a one-pixel line, which has no outward side.
    is_outline = (outside == 1) & (abs(gradient) > 1e-6)
    rows = _sample_farthest_points(positions[is_outline])
    normals = -(gradient / np.where(is_outline, abs(gradient), 1))[is_outline][rows]
    area = positions[mask]
    return Template(
        points=positions[is_outline][rows] - normals * (0.5 / scale),
        normals=normals,
        interior=np.random.default_rng(0).choice(area, _POINT_COUNT),
        extent=complex(np.ptp(area.real) + 1 / scale, np.ptp(area.imag) + 1 / scale),
        distance=distance / scale,
        origin=origin,
        scale=scale,
        name=name,
    )


def _sample_farthest_points(points: Array) -> list[int]:
    """Return indices into ``points``, each of which is the farthest from all earlier ones."""
    rows, distances = [], abs(points - points[len(points) // 3]) + 1e3
    for _ in range(_POINT_COUNT):
        rows.append(int(distances.argmax()))
        distances = np.minimum(distances, abs(points - points[rows[-1]]))
    return rows
