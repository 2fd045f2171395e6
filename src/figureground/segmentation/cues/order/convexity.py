"""Convexity cues: the convex side of a border is more often in front."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.cues.order.junctions import mask_junction_neighbourhoods


def compute_convexity_votes(adjacency: RegionAdjacency) -> Array:
    """Return about 1 if the first region is convex, -1 if the second is, and 0 if neither is."""
    # Blur bends the ends of a border regardless of depth order, so they are excluded.
    is_used = ~mask_junction_neighbourhoods(adjacency).ravel()[adjacency.before]
    positions, edge_count = (
        adjacency.edge_positions,
        np.maximum(adjacency.sum_by_border(is_used), 1),
    )
    centroids = np.column_stack(
        [adjacency.sum_by_border(is_used * coordinate) / edge_count for coordinate in positions.T]
    )
    offsets = positions - centroids[adjacency.border]
    # By the divergence theorem, this is the signed volume between a border and its chord.
    normal_offsets = offsets[np.arange(len(offsets)), adjacency.axis]
    volume = adjacency.sum_by_border(is_used * normal_offsets * adjacency.outward_sign)
    extent = adjacency.sum_by_border(is_used * (np.linalg.norm(offsets, axis=1) + 3))
    votes: Array = np.tanh(4 * volume / (extent + 10))
    return votes


def compute_completeness_votes(adjacency: RegionAdjacency, convexity_votes: Array) -> Array:
    """Vote for the region whose other borders are less concave, i.e. that is less occluded."""
    concavity = np.column_stack([np.minimum(convexity_votes, 0), np.minimum(-convexity_votes, 0)])
    region_concavity = np.bincount(adjacency.pairs.ravel(), concavity.ravel(), adjacency.count)
    remaining_concavity = region_concavity[adjacency.pairs] - concavity
    votes: Array = np.tanh(remaining_concavity[:, 0] - remaining_concavity[:, 1])
    return votes
