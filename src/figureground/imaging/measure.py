"""Sizes, positions, shapes and intensities of labelled objects."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.convex_hull import compute_convex_areas
from figureground.imaging.normalize import validate_spacing
from figureground.imaging.perimeter import compute_perimeters
from figureground.imaging.runs import LABEL, PLANE, START, STOP, encode_runs, find_group_bounds
from figureground.runtime.arrays import Array, validate_numeric_array

type Columns = dict[str, list[Any]]


def measure_runs(runs: Array, run_sums: Array, spacing: Array) -> Array:
    """Return a structured array with one record per label of ``runs``, in ascending order.

    The arguments are the results of ``encode_runs``, or those of several tiles concatenated.
    """
    order, axis_count = np.lexsort(runs[:, :STOP].T[::-1]), len(spacing)
    runs, run_sums = runs[order], run_sums[order]
    bounds = find_group_bounds(runs[:, [LABEL]])
    first, lengths = bounds[:-1], runs[:, STOP] - runs[:, START]
    corners = runs[:, PLANE:STOP][:, -axis_count:]
    extents = np.ones_like(corners)
    extents[:, -1] = lengths
    area, centres = np.add.reduceat(lengths, first), corners + (extents - 1) / 2

    def average_runs(values: Array) -> Array:
        return np.asarray(np.add.reduceat(values.T * lengths, first, axis=-1) / area).T

    centroid = average_runs(centres)
    offsets = (centres - centroid.repeat(np.diff(bounds), axis=0)) * spacing
    covariance = average_runs(offsets[:, None] * offsets[..., None])
    covariance[:, -1, -1] += average_runs((lengths**2 - 1) / 12) * spacing[-1] ** 2  # within runs
    low, high = np.minimum.reduceat(corners, first), np.maximum.reduceat(corners + extents, first)
    fields = {
        "label": runs[first, LABEL],
        "area": area,
        "box": np.hstack([low, high]),
        "centroid": centroid,
        "sums": np.add.reduceat(run_sums, first),
        "convex_area": compute_convex_areas(runs, axis_count),
        "variances": np.linalg.eigvalsh(covariance).clip(0),  # along the principal axes, ascending
    }
    if axis_count == 2:
        fields["perimeter"] = compute_perimeters(runs, bounds, low, high, spacing)
    dtype = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    return np.asarray(np.rec.fromarrays(list(fields.values()), dtype))


def convert_to_columns(records: Array, spacing: Array) -> Columns:
    """Return the columns that ``measure`` documents, from the result of ``measure_runs``."""
    area, sums, axis_count = records["area"], records["sums"].T, len(spacing)
    smallest, largest = records["variances"].T[[0, -1]]
    columns = {
        "size": area * spacing.prod(),
        **dict(zip("zyx"[-axis_count:], (records["centroid"] * spacing).T, strict=True)),
        **{f"mean_{channel}": total / area for channel, total in enumerate(sums)},
        **{f"sum_{channel}": total for channel, total in enumerate(sums)},
        # These are the axes of the ellipse or ellipsoid with the same second moments.
        "axis_major_length": 2 * np.sqrt((axis_count + 2) * largest),
        "axis_minor_length": 2 * np.sqrt((axis_count + 2) * smallest),
        "solidity": area / records["convex_area"],
    }
    if axis_count == 2:
        columns["eccentricity"] = np.sqrt((largest - smallest) / np.where(largest, largest, 1))
        columns["perimeter"] = records["perimeter"]
    return {
        "object": records["label"].tolist(),
        "area": area.tolist(),
        "box": list(map(tuple, records["box"].tolist())),
        "centroid": list(map(tuple, records["centroid"].tolist())),
        **{name: values.tolist() for name, values in columns.items()},
    }


def measure(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    spacing: ArrayLike = 1,
    channel_axis: int | None = None,
) -> list[dict[str, Any]]:
    """Return one dictionary for each positive label in ``labels``, such as ``scene.objects``.

    ``labels`` is (H, W) or (Z, H, W). ``image`` has the same shape plus an optional channel axis,
    which is the last unless ``channel_axis`` is given.

    The key ``object`` is the label. ``area``, ``box`` and ``centroid`` are in pixels. ``size`` and
    the centroid's ``z``, ``y`` and ``x`` are in the unit of ``spacing``. ``mean_0``, ``mean_1``,
    ... are the means of the image's channels, and ``sum_0``, ``sum_1``, ... their sums.

    ``axis_major_length``, ``axis_minor_length`` and ``solidity``, and in 2-D ``eccentricity`` and
    ``perimeter``, are as in scikit-image's ``regionprops``. Lengths are in the unit of ``spacing``.

    >>> (row,) = measure([[0, 1, 1]], [[0, 10, 20]], spacing=0.5)
    >>> row["area"], row["size"], row["x"], row["mean_0"]
    (2, 0.5, 0.75, 15.0)
    """
    columns = measure_columns(labels, image, spacing, channel_axis)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def measure_columns(
    labels: ArrayLike, image: ArrayLike, spacing: ArrayLike, channel_axis: int | None
) -> Columns:
    """Return the result of ``measure`` by column."""
    labels = validate_numeric_array(labels, "labels", "biu")
    image = validate_numeric_array(image, "image")
    pixels = image if channel_axis is None else np.moveaxis(image, channel_axis, -1)
    pixels = pixels[..., None] if pixels.ndim == labels.ndim else pixels
    if labels.ndim not in (2, 3) or pixels.shape[:-1] != labels.shape:
        raise ValueError(
            "labels must have 2 or 3 axes and the spatial shape of image; "
            f"got labels.shape {labels.shape} and image.shape {image.shape}"
        )
    if labels.min() < 0 or labels.max() > max(labels.size, 2**16):
        raise ValueError(
            "labels must be 0 on the background and count from 1 elsewhere; "
            f"got values from {labels.min()} to {labels.max()}"
        )
    spacing = validate_spacing(spacing, labels.ndim)
    return convert_to_columns(measure_runs(*encode_runs(labels, pixels), spacing), spacing)
