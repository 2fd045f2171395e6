"""The region graph on which the figure, objects and depth are solved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.pairs import average_by_group, find_unique_pairs


@dataclass(frozen=True, eq=False)
class Regions:
    """Groups of superpixels, and the borders between them."""

    superpixels: RegionAdjacency
    superpixel_region: Array  #: each superpixel's region index
    size: Array  #: each region's pixel count
    pairs: Array  #: each border's two regions, in ascending order
    length: Array  #: each border's length
    strength: Array  #: each border's merge height in the hierarchy

    @classmethod
    def from_superpixels(
        cls, superpixels: RegionAdjacency, superpixel_region: Array, merge_heights: Array
    ) -> Regions:
        """Group ``superpixels``. ``merge_heights`` has a value for each of their borders."""
        size = np.bincount(superpixel_region, superpixels.size)
        source, target = superpixel_region.take(superpixels.pairs.T)
        pairs, rows = find_unique_pairs(source, target, len(size))
        length, height_sums = (
            np.bincount(rows + 1, weights, len(pairs) + 1)[1:]
            for weights in (superpixels.length, superpixels.length * merge_heights)
        )
        return cls(superpixels, superpixel_region, size, pairs, length, height_sums / length)

    def __len__(self) -> int:
        return len(self.size)

    def compute_means(self, superpixel_values: Array) -> Array:
        """Return each region's area-weighted mean of ``superpixel_values``."""
        return average_by_group(self.superpixel_region, superpixel_values, self.superpixels.size)

    @cached_property
    def adjacency(self) -> RegionAdjacency:
        """The label image and pixel edges of the regions."""
        return self.superpixels.merge_regions(self.superpixel_region)
