"""Resampling of evidence maps, of any resolution, to an image's pixel edges and regions."""

from functools import partial

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import run_parallel
from figureground.segmentation.adjacency import RegionAdjacency, view_as_volume


def average_maps_by_region(adjacency: RegionAdjacency, *maps: Array) -> list[Array]:
    """Return the (regions, channels) means of each of the channels-last ``maps``.

    A map of another resolution is interpolated bilinearly, from the nearest plane of a volume.
    """
    # The pass over the pixels dominates the cost, so maps of equal shape share one pass.
    maps_by_shape: dict[Shape, list[Array]] = {}
    for values in maps:
        _require_axis_count(values.shape[:-1], adjacency.regions.shape)
        maps_by_shape.setdefault(values.shape[:-1], []).append(values)
    results = run_parallel(
        *(partial(_average_stacked_maps, adjacency, group) for group in maps_by_shape.values())
    )
    means_by_shape = dict(zip(maps_by_shape, map(iter, results), strict=True))
    return [next(means_by_shape[values.shape[:-1]]) for values in maps]


def _average_stacked_maps(adjacency: RegionAdjacency, maps: list[Array]) -> list[Array]:
    stacked = maps[0] if len(maps) == 1 else np.concatenate(maps, axis=-1)
    if stacked.shape[:-1] == adjacency.regions.shape:
        means = adjacency.compute_region_means(stacked)
    else:
        regions = view_as_volume(adjacency.regions)
        volume = np.ascontiguousarray(stacked, np.float32)
        volume = volume.reshape((1,) * (4 - volume.ndim) + volume.shape)
        sums = np.zeros((adjacency.count + 1, stacked.shape[-1]))
        zs, ys, xs = map(_compute_sample_positions, volume.shape[:-1], regions.shape, strict=True)
        _accumulate_samples(regions, volume, zs, ys, xs, sums)
        means = sums[:-1] / adjacency.size[:, None]
    return np.split(means, np.cumsum([values.shape[-1] for values in maps[:-1]]), axis=1)


def convert_to_edge_maps(strength: Array, shape: Shape) -> Array:
    """Return one map for each axis, of the strength between each pixel and the next.

    Edge maps are returned unchanged. A single map, on a first axis of length 1, is resized to
    ``shape``, and each pixel edge takes the maximum of its two pixels.
    """
    if len(strength) > 1:
        return strength
    pixels = strength[0]
    _require_axis_count(pixels.shape, shape)
    for axis, (old_size, new_size) in enumerate(zip(pixels.shape, shape, strict=True)):
        if old_size > new_size:  # max pooling preserves thin lines
            pixels = np.maximum.reduceat(pixels, np.arange(new_size) * old_size // new_size, axis)
        elif old_size < new_size:
            positions = _compute_sample_positions(old_size, new_size)
            low, high = (
                pixels.take(rounded.astype(int), axis)
                for rounded in (np.floor(positions), np.ceil(positions))
            )
            fractions = (positions % 1).reshape(-1, *(1,) * (len(shape) - axis - 1))
            pixels = low + (high - low) * fractions
    next_indices = (np.minimum(np.arange(side) + 1, side - 1) for side in shape)
    return np.stack(
        [np.maximum(pixels, pixels.take(index, axis)) for axis, index in enumerate(next_indices)]
    )


def _require_axis_count(map_shape: Shape, image_shape: Shape) -> None:
    if len(map_shape) != len(image_shape):
        raise ValueError(
            f"an evidence map has spatial shape {map_shape}; expected the image's "
            f"{len(image_shape)} axes, followed by any channels"
        )


def _compute_sample_positions(old_size: int, new_size: int) -> Array:
    """Return the centres of ``new_size`` pixels in the coordinates of ``old_size`` pixels."""
    centres = (np.arange(new_size) + 0.5) * (old_size / new_size) - 0.5
    positions: Array = np.float32(centres).clip(0, old_size - 1)
    return positions


@kernel
def _accumulate_samples(
    regions: Array, values: Array, zs: Array, ys: Array, xs: Array, sums: Array
) -> None:
    """Add ``values``, interpolated at each pixel's position, to its region's row of ``sums``."""
    height, width, channel_count = values.shape[1:]
    row = np.empty((width, channel_count), np.float32)
    for z in range(len(zs)):
        plane = values[int(zs[z] + 0.5)]
        for y in range(len(ys)):
            top, fraction = int(ys[y]), ys[y] % np.float32(1)
            above, below = plane[top].ravel(), plane[min(top + 1, height - 1)].ravel()
            flat_row = row.ravel()
            for index in range(len(flat_row)):
                flat_row[index] = above[index] + fraction * (below[index] - above[index])
            # Sum the weights of a region's run between two samples, then add the samples once.
            left_weight, right_weight = 0.0, 0.0
            for x in range(len(xs)):
                column, region = int(xs[x]), regions[z, y, x]
                left_weight = left_weight + 1 - (xs[x] - column)
                right_weight = right_weight + (xs[x] - column)
                if x + 1 == len(xs) or int(xs[x + 1]) != column or regions[z, y, x + 1] != region:
                    next_column = min(column + 1, width - 1)
                    total, left, right = sums[region], row[column], row[next_column]
                    for channel in range(channel_count):
                        total[channel] += (
                            left_weight * left[channel] + right_weight * right[channel]
                        )
                    left_weight, right_weight = 0.0, 0.0
