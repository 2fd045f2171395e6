"""The superpixel graph that a scene prepares once for all its selections."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.hierarchy import REGION_HEIGHT
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.segmentation.tree import MergeTree


@dataclass(frozen=True, eq=False)
class SceneGraph:
    """Each array has a value or a row for each superpixel."""

    superpixels: RegionAdjacency
    tree: MergeTree
    objects: Array
    is_figure: Array
    figure_score: Array  #: from about 0 on the background to about 1 on the figure
    phase: Array
    embeddings: Array  #: the instance embedding, which has no columns for some cues
    colours: Array  #: has no columns in a scene of format version 1

    @cached_property
    def merge_heights(self) -> Array:
        """The height in the hierarchy of each border between superpixels."""
        return self.tree.compute_merge_heights(self.superpixels.pairs)

    @cached_property
    def regions(self) -> Array:
        """Each superpixel's region in a fine cut of the hierarchy."""
        return self.tree.cut(self.tree.count_regions_above(REGION_HEIGHT))

    @cached_property
    def instances(self) -> Array:
        """Each superpixel's object or, on the background, its default segment; from 0."""
        segments = self.tree.cut(self.tree.count_regions_above(DEFAULT_HEIGHT))
        keys = np.where(self.objects > 0, -self.objects, segments)
        return np.unique(keys, return_inverse=True)[1]

    def compute_side(self, pixel_count: Array | float) -> Array:
        """Return the side of a square, or of a cube in a volume, of ``pixel_count`` pixels."""
        return np.asarray(pixel_count ** (1 / self.superpixels.regions.ndim), np.float32)


def sample_by_weight(weights: Array, sample_count: int) -> Array:
    """Return the indices at ``sample_count`` evenly spaced quantiles of ``weights``."""
    totals = weights.cumsum()
    quantiles = (np.arange(sample_count) + 0.5) / sample_count
    return np.asarray(totals.searchsorted(quantiles * totals[-1]))


def stack_features(columns: list[Array | float], row_count: int) -> Array:
    """Return a float32 (``row_count``, columns) matrix. A scalar fills its column."""
    features = np.empty((len(columns), row_count), np.float32)
    for feature, column in zip(features, columns, strict=True):
        feature[:] = column
    return features.T
