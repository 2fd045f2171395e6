"""The region adjacency graph of a label image."""

import math
from functools import cached_property

import numpy as np

from figureground.runtime.arrays import Array, map_labels_to_values
from figureground.runtime.compilation import kernel
from figureground.spectral.pairs import find_unique_pairs, sum_by_group


class RegionAdjacency:
    """The borders between regions 0..n-1 of a 2-D or 3-D label image. Label -1 is masked out.

    A *pixel edge* is the face between two adjacent pixels. A *border* is the set of pixel edges
    between two regions.
    """

    def __init__(self, regions: Array) -> None:
        self.regions, self.count = regions, int(regions.max()) + 1
        labels, differs, edges_by_axis = regions.ravel(), np.empty(regions.shape, bool), []
        strides = [math.prod(regions.shape[axis + 1 :]) for axis in range(regions.ndim)]
        for axis, stride in enumerate(strides):
            np.not_equal(labels[:-stride], labels[stride:], out=differs.ravel()[:-stride])
            differs.swapaxes(0, axis)[-1] = False
            edges_by_axis.append(np.flatnonzero(differs))
        axes = np.repeat(np.arange(regions.ndim, dtype=np.int8), list(map(len, edges_by_axis)))
        before = np.concatenate(edges_by_axis)
        after = np.concatenate(
            [edges + stride for edges, stride in zip(edges_by_axis, strides, strict=True)]
        )
        source, target = labels.take(before), labels.take(after)
        is_masked = np.minimum(source, target) < 0
        #: The region of each pixel edge on the outline of the mask.
        self._mask_edge_regions = np.maximum(source[is_masked], target[is_masked])
        valid = ~is_masked if len(self._mask_edge_regions) else slice(None)
        #: Each pixel edge's axis, and the flat indices of its two pixels.
        self.axis, self.before, self.after = axes[valid], before[valid], after[valid]
        #: Each border's two regions in ascending order, and each pixel edge's border index.
        self.pairs, self.border = find_unique_pairs(source[valid], target[valid], self.count)

    def sum_by_border(self, edge_values: Array | None = None) -> Array:
        """Sum ``edge_values`` over each border. By default, count its pixel edges."""
        return np.bincount(self.border, edge_values, len(self.pairs)).astype(float)

    def sample_edge_maps(self, maps: Array) -> Array:
        """Return each pixel edge's value in ``maps``, of shape (axes, *image shape)."""
        values: Array = maps.reshape(len(maps), -1)[self.axis, self.before]
        return values

    @cached_property
    def edge_positions(self) -> Array:
        """The midpoint of each pixel edge, (edges, axes)."""
        pixels = np.column_stack(np.unravel_index(self.before, self.regions.shape))
        midpoints: Array = pixels + np.eye(self.regions.ndim)[self.axis] / 2
        return midpoints

    @cached_property
    def outward_sign(self) -> Array:
        """+1 where a pixel edge's axis points out of its border's first region, otherwise -1."""
        labels = self.regions.ravel()
        return np.where(labels[self.before] < labels[self.after], 1.0, -1.0)

    @cached_property
    def length(self) -> Array:
        """Each border's length: the Euclidean norm of its pixel edge counts along the axes."""
        squares = (self.sum_by_border(self.axis == axis) ** 2 for axis in range(self.regions.ndim))
        length: Array = np.sqrt(sum(squares))
        return length

    @property
    def size(self) -> Array:
        """Each region's pixel count, as floats."""
        return self._sizes_and_samples[0]

    @cached_property
    def _sizes_and_samples(self) -> tuple[Array, Array]:
        """Each region's pixel count, and the flat index of one of its pixels."""
        sizes, samples = np.zeros(self.count + 1), np.zeros(self.count + 1, np.int64)
        _count_pixels(self.regions.astype(np.int32, copy=False).ravel(), sizes, samples)
        return sizes[:-1], samples[:-1]

    @cached_property
    def frame_length(self) -> Array:
        """The number of each region's pixel faces on the image frame or the mask's outline."""
        axes = np.flatnonzero(np.array(self.regions.shape) > 1)
        sides = [self.regions.take([0, -1], axis).ravel() for axis in axes]
        faces = np.concatenate([self._mask_edge_regions, *sides])
        return np.bincount(faces[faces >= 0], minlength=self.count).astype(float)

    @cached_property
    def inner_perimeter(self) -> Array:
        """The number of pixel edges that each region shares with other regions."""
        return np.bincount(self.pairs.ravel(), self.sum_by_border().repeat(2), self.count)

    @cached_property
    def extents(self) -> tuple[Array, Array, Array]:
        """Each region's centroid, and the start and exclusive stop of its bounding box."""
        axes = np.s_[:-1, 3 - self.regions.ndim :]
        sums, stops = np.zeros((self.count + 1, 3)), np.zeros((self.count + 1, 3), np.int64)
        starts = stops + self.regions.size
        _measure_extents(view_as_volume(self.regions), sums, starts, stops)
        return sums[axes] / self.size[:, None], starts[axes], stops[axes]

    def compute_region_means(self, values: Array) -> Array:
        """Average ``values``, of shape (*image shape, channels), over each region."""
        means: Array = sum_by_group(self.regions, values, self.count) / self.size.clip(1)[:, None]
        return means

    def sample_region_values(self, values: Array) -> Array:
        """Return each region's value in a map that is constant on every region."""
        return values.take(self._sizes_and_samples[1])

    def draw_boundaries(self, strengths: Array) -> Array:
        """Draw each border's strength on the pixels before it, keeping the maximum at junctions."""
        boundaries = np.zeros(self.regions.shape, np.float32)
        np.maximum.at(boundaries.ravel(), self.before, strengths[self.border])
        return boundaries

    def merge_regions(self, groups: Array) -> RegionAdjacency:
        """Return the adjacency with region i relabelled ``groups[i]``, reusing the pixel edges."""
        merged = object.__new__(RegionAdjacency)
        merged.regions = map_labels_to_values(groups, self.regions, -1)
        merged.count = int(groups.max()) + 1
        source, target = groups[self.pairs.T]
        merged.pairs, merged_border = find_unique_pairs(source, target, merged.count)
        edges = np.flatnonzero((merged_border >= 0).take(self.border))
        merged.border = merged_border.take(self.border[edges])
        merged.axis = self.axis[edges]
        merged.before, merged.after = self.before[edges], self.after[edges]
        merged._mask_edge_regions = groups[self._mask_edge_regions]
        return merged

    def split_into_pixels(self) -> RegionAdjacency:
        """Return the adjacency in which every unmasked pixel is a region."""
        is_valid = self.regions >= 0
        labels = is_valid.cumsum(dtype=np.int32).reshape(is_valid.shape) - 1
        return RegionAdjacency(np.where(is_valid, labels, -1))


def view_as_volume(array: Array) -> Array:
    """Give a 2-D array a leading axis of length 1, so that one kernel handles 2-D and 3-D."""
    return array.reshape((1,) * (3 - array.ndim) + array.shape)


@kernel
def _count_pixels(regions: Array, sizes: Array, samples: Array) -> None:
    """Count by runs, which is several times faster than ``bincount`` and needs no int64 copy."""
    start = 0
    for pixel in range(1, len(regions) + 1):
        if pixel == len(regions) or regions[pixel] != regions[start]:
            sizes[regions[start]] += pixel - start
            samples[regions[start]], start = start, pixel


@kernel
def _measure_extents(regions: Array, coordinate_sums: Array, starts: Array, stops: Array) -> None:
    for z in range(regions.shape[0]):
        for y in range(regions.shape[1]):
            row, run_start = regions[z, y], 0
            for x in range(1, len(row) + 1):
                if x == len(row) or row[x] != row[run_start]:
                    region = row[run_start]
                    for axis, low, high in ((0, z, z + 1), (1, y, y + 1), (2, run_start, x)):
                        coordinate_sums[region, axis] += (x - run_start) * (low + high - 1) / 2
                        starts[region, axis] = min(starts[region, axis], low)
                        stops[region, axis] = max(stops[region, axis], high)
                    run_start = x
