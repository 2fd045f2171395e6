"""Validation of the clicks, strokes, box and initial mask of a selection."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array, require_finite, validate_numeric_array


class Prompt(NamedTuple):
    """A click or a connected brush stroke."""

    points: Array  #: (pixels, axes)
    value: bool  #: what the selection must be at these pixels


def parse_prompts(include: ArrayLike, exclude: ArrayLike, labels: Array) -> list[Prompt]:
    """Return the inclusions, then the exclusions. ``labels`` is -1 where the scene is masked."""
    included = _parse_points(include, "include", labels)
    excluded = _parse_points(exclude, "exclude", labels)
    if included and excluded:
        indices = (np.ravel_multi_index(np.vstack(p).T, labels.shape) for p in (included, excluded))
        if len(conflicts := np.intersect1d(*indices)):
            point = tuple(map(int, np.unravel_index(conflicts[0], labels.shape)))
            raise ValueError(f"{point} is both included and excluded")
    return [Prompt(points, True) for points in included] + [
        Prompt(points, False) for points in excluded
    ]


def _parse_points(values: ArrayLike, name: str, labels: Array) -> list[Array]:
    """Return one (pixels, axes) array for each click, or for each stroke of a bool map."""
    if not np.size(values):
        return []
    array = validate_numeric_array(values, name)
    if array.dtype == bool:
        indices = np.flatnonzero(validate_mask(array, name, labels))
        indices = indices[labels.take(indices) >= 0]
        return split_connected_points(np.column_stack(np.unravel_index(indices, labels.shape)))
    points = np.atleast_2d(array)
    if points.shape[1:] != (labels.ndim,):
        raise ValueError(
            f"each point of {name} needs {labels.ndim} numbers, one for each axis, and strokes "
            f"must be a bool array; got {array.dtype} of shape {array.shape}"
        )
    require_finite(points, name)
    for point in map(tuple, points.tolist()):
        if not all(0 <= index < side for index, side in zip(point, labels.shape, strict=True)):
            raise ValueError(f"{name} has {point}, outside the image's shape {labels.shape}")
        if labels[tuple(map(int, point))] < 0:
            raise ValueError(f"{name} has {point}, outside the mask that was passed to segment")
    return list(points.astype(int)[:, None])


def split_connected_points(points: Array) -> list[Array]:
    """Split distinct (pixels, axes) ``points`` into connected components, the largest first."""
    if len(points) <= 1:
        return list(points[:, None])
    from scipy import ndimage

    offsets = points - points.min(axis=0)
    window = np.zeros(offsets.max(axis=0) + 1, bool)
    window[tuple(offsets.T)] = True
    component = ndimage.label(window, np.ones((3,) * window.ndim))[0][tuple(offsets.T)]
    stops = np.bincount(component).cumsum()[1:-1]
    return sorted(np.split(points[component.argsort(kind="stable")], stops), key=len, reverse=True)


def validate_mask(values: ArrayLike, name: str, labels: Array) -> Array:
    """Return a new bool array that is True where ``values`` is not 0."""
    array = validate_numeric_array(values, name)
    if array.shape != labels.shape:
        raise ValueError(f"{name}.shape is {array.shape}; expected the scene's {labels.shape}")
    if array.dtype.kind == "f" and not np.isin(array, (0, 1)).all():
        raise ValueError(
            f"{name} has values other than 0 and 1; threshold it first, as in {name} > 0.5"
        )
    return array.astype(bool, order="C")


def validate_box(box: ArrayLike, labels: Array) -> Array:
    """Return the (2, axes) corners of ``box``, clipped to the image."""
    values = validate_numeric_array(box, "box").astype(float).ravel()
    if len(values) != 2 * labels.ndim:
        raise ValueError(
            f"box needs {2 * labels.ndim} numbers, its first corner and then its last; "
            f"got {len(values)}"
        )
    require_finite(values, "box")
    corners: Array = values.reshape(2, -1).clip(0, labels.shape)
    if (corners[1] <= corners[0]).any():
        raise ValueError(
            f"box {tuple(values.tolist())} contains no pixel of an image of shape {labels.shape}; "
            "expected (top, left, bottom, right)"
        )
    start, stop = corners[0].astype(int), np.ceil(corners[1]).astype(int)
    if labels[tuple(map(slice, start, stop, strict=True))].max() < 0:
        raise ValueError(
            f"box {tuple(values.tolist())} is outside the mask that was passed to segment"
        )
    return corners
