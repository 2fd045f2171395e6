"""Two-stage merging: superpixels into regions, then regions into a tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from figureground.models.config import MergeParameters
from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.agglomerate import agglomerate_regions
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.flatness import compute_flatness
from figureground.segmentation.region_affinities import RegionAffinities
from figureground.segmentation.regions import Regions
from figureground.segmentation.strength import (
    DEFAULT_HEIGHT,
    EMBEDDING_STEP,
    FIRST_BOUNDARY,
    FLATNESS,
    LENGTH,
    LONG_RANGE_COUNT,
    OBJECT_BOUNDARY,
    BorderStrength,
)
from figureground.segmentation.tree import MergeTree
from figureground.spectral.pairs import RegionGraph, find_first_members, sum_by_group

#: The nominal merge height that delimits regions, the nodes of the later eigenproblems.
REGION_HEIGHT = 0.04

_LONG_RANGE_COLUMNS = slice(LONG_RANGE_COUNT, FIRST_BOUNDARY)


class EmbeddedSuperpixels(NamedTuple):
    """The superpixels and their graph. Each array has a row for each superpixel."""

    superpixels: RegionAdjacency
    affinity: RegionAffinities
    coordinates: Array  #: the position in the spectral embedding
    colours: Array  #: the mean of the image's channels
    features: list[Array]  #: the mean of each of the evidence's feature maps


class Hierarchy:
    """Merges superpixels into regions on construction, and regions into a tree on request."""

    def __init__(
        self, evidence: Evidence, embedded: EmbeddedSuperpixels, parameters: MergeParameters
    ) -> None:
        superpixels, affinity, coordinates, colours, features = embedded
        pairs, length, size = superpixels.pairs, superpixels.length, superpixels.size
        embedding_step = np.linalg.norm(np.subtract(*coordinates.take(pairs.T, 0)), axis=1)
        # With few superpixels, even a smooth eigenvector differs greatly between neighbours.
        embedding_step *= min(1, np.sqrt(len(coordinates) / 1000))
        long_range_sums = affinity.long_range_sums[:, :2]
        pair_sums = np.zeros((len(pairs), FIRST_BOUNDARY + affinity.boundary_means.shape[1]))
        pair_sums[:, LENGTH], pair_sums[:, EMBEDDING_STEP] = length, length * embedding_step
        pair_sums[:, FIRST_BOUNDARY:] = length[:, None] * affinity.boundary_means
        pair_sums[:, _LONG_RANGE_COLUMNS] = long_range_sums[affinity.border_rows]
        vectors = [colours, coordinates, *features]
        widths = [vector.shape[1] for vector in vectors]
        self._strength = BorderStrength(evidence, parameters, widths, size.sum())
        region_sums = np.column_stack([np.ones(superpixels.count), *vectors]) * size[:, None]
        graph = RegionGraph(pairs, pair_sums, region_sums)
        shift = parameters.region_threshold_shift
        self._region_height = np.float32(REGION_HEIGHT * np.exp(-shift))
        self._lower_tree = agglomerate_regions(graph, self._strength, float(self._region_height))
        self._superpixels, self._superpixel_region = superpixels, self._lower_tree.cut(1)

        # Most long-range pairs link non-adjacent superpixels. Adding them only after the first
        # stage saves most of their cost.
        long_range_graph = RegionGraph(affinity.pairs, long_range_sums, region_sums)
        graph, rows = long_range_graph.merge_regions(self._superpixel_region)
        pair_sums = sum_by_group(rows[affinity.border_rows], pair_sums, len(graph.pairs))
        pair_sums[:, _LONG_RANGE_COLUMNS] = graph.pair_sums
        flatness = compute_flatness(superpixels, colours, self._superpixel_region, graph.pairs)
        pair_sums[:, FLATNESS] = flatness * pair_sums[:, LENGTH]
        self._graph = replace(graph, pair_sums=pair_sums)

    def build_tree(self, objects: Array | None = None) -> MergeTree:
        """Return the merge tree of the superpixels.

        With ``objects``, a label for each superpixel, no default segment crosses an object's edge.
        """
        graph, representatives = self._graph, find_first_members(self._superpixel_region)
        if objects is not None:
            graph = replace(graph, pair_sums=graph.pair_sums.copy())
            separates_objects = np.not_equal(*objects[representatives].take(graph.pairs.T))
            graph.pair_sums[:, OBJECT_BOUNDARY] = separates_objects * graph.pair_sums[:, LENGTH]
        lower, upper = self._lower_tree, agglomerate_regions(graph, self._strength)
        links = np.concatenate([lower.links, representatives[upper.links]])
        min_height = np.nextafter(self._region_height, np.float32(1))
        heights = np.append(lower.heights, upper.heights.clip(min_height))
        return MergeTree(lower.count, links, heights)

    def build_region_graphs(self, tree: MergeTree) -> tuple[Regions, Regions]:
        """Return the regions and the default segments, with their merge heights in ``tree``."""
        heights = tree.compute_merge_heights(self._superpixels.pairs)
        superpixel_segment = tree.cut(tree.count_regions_above(DEFAULT_HEIGHT))
        return (
            Regions.from_superpixels(self._superpixels, self._superpixel_region, heights),
            Regions.from_superpixels(self._superpixels, superpixel_segment, heights),
        )
