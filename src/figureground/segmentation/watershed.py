"""Superpixels, as the catchment basins of the boundary maps."""

import math

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.runtime.compilation import kernel
from figureground.segmentation.evidence import BoundaryMap


def compute_watershed(
    boundaries: tuple[BoundaryMap, ...], shape: Shape, mask: Array | None
) -> Array:
    """Link each pixel to a lower neighbour, and label the basins from 0; -1 outside ``mask``.

    ``boundaries`` must be edge maps. The surface is their sum, weighted by ``watershed_weight``.
    """
    size = math.prod(shape)
    height, min_costs = np.zeros(size, np.float32), np.full(size, np.inf, np.float32)
    edges, parent = np.zeros((len(shape), size), np.float32), np.arange(size, dtype=np.int32)
    axes = [(length, math.prod(shape[axis + 1 :])) for axis, length in enumerate(shape)]
    for axis, (length, stride) in enumerate(axes):
        for boundary in boundaries:
            if boundary.watershed_weight:
                strength = np.asarray(boundary.strength[axis], np.float32).ravel()
                _add_scaled(strength, np.float32(boundary.watershed_weight), edges[axis])
        _add_edges_to_pixels(edges[axis], length, stride, height)
        for boundary in boundaries:
            if boundary.barrier_threshold < np.inf:
                is_barrier = boundary.strength[axis] >= boundary.barrier_threshold
                np.putmask(edges[axis], is_barrier, np.inf)
    is_valid = np.ones(size, bool) if mask is None else mask.ravel()
    for axis, (length, stride) in enumerate(axes):
        _update_parents(height, edges[axis], is_valid, length, stride, min_costs, parent)
    return _label_basins(parent, is_valid).reshape(shape)


@kernel
def _add_scaled(values: Array, weight: np.float32, total: Array) -> None:
    for pixel in range(len(total)):
        total[pixel] += weight * values[pixel]


@kernel
def _add_edges_to_pixels(edges: Array, length: int, stride: int, height: Array) -> None:
    """Add each pixel's two edges along one axis to its height.

    A pixel on the frame counts its single edge twice, so that the frame is not a minimum.
    """
    for first in range(0, len(height) if length > 1 else 0, length * stride):
        last = first + (length - 1) * stride
        inner = edges[first:last]
        for start, values in (
            (first, inner), (first + stride, inner),
            (first, inner[:stride]), (last, inner[-stride:]),
        ):  # fmt: skip
            pixels = height[start : start + len(values)]
            for pixel in range(len(values)):
                pixels[pixel] += values[pixel]


@kernel
def _update_parents(
    height: Array, edges: Array, is_valid: Array, length: int, stride: int, min_costs: Array,
    parent: Array,
) -> None:  # fmt: skip
    """Link each pixel to a lower neighbour along one axis, if that lowers its ``min_costs``."""
    for first in range(0, len(height), length * stride):
        stop = first + (length - 1) * stride
        before, after = slice(first, stop), slice(first + stride, stop + stride)
        # Equal heights link only towards the lower index, which prevents cycles.
        for source, target, allow_equal in ((after, before, True), (before, after, False)):
            source_height, target_height, edge = height[source], height[target], edges[before]
            costs, parents = min_costs[source], parent[source]
            valid_before, valid_after = is_valid[before], is_valid[after]
            for index in range(len(edge)):
                high, low = source_height[index], target_height[index]
                cost = low + np.float64(2) * edge[index]
                descends = (high > low) | (allow_equal & (high == low))
                improves = (
                    descends & valid_before[index] & valid_after[index] & (cost < costs[index])
                )
                costs[index] = cost if improves else costs[index]
                parents[index] = target.start + index if improves else parents[index]


@kernel
def _label_basins(parent: Array, is_valid: Array) -> Array:
    """Find each pixel's root by pointer jumping, and number the roots in order of appearance."""
    changed = True
    while changed:
        changed = False
        for pixel in range(len(parent)):
            grandparent = parent[np.uint32(parent[pixel])]
            changed |= grandparent != parent[pixel]
            parent[pixel] = grandparent
    basins, basin_count = np.empty(len(parent), np.int32), 0
    basins[:] = -1
    for pixel in range(len(parent)):
        root = np.uint32(parent[pixel])
        if basins[root] < 0 and is_valid[pixel]:
            basins[root], basin_count = basin_count, basin_count + 1
        basins[pixel] = basins[root]
    return basins
