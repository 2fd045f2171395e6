"""Nearest-region queries on a region adjacency graph."""

import numpy as np
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency


def find_nearest_sources(regions: RegionAdjacency, group: Array, is_source: Array) -> Array:
    """Return, for each region, the index of the nearest source region in the same ``group``.

    Distance is the shortest path between centroids within the group or, for a region that has no
    such path, Euclidean. A region whose group has no source is its own nearest.
    """
    nearest = np.arange(regions.count)
    is_query = np.isin(group, group[is_source]) & ~is_source
    if not is_query.any():
        return nearest
    from scipy.sparse.csgraph import dijkstra  # a slow import, which ``segment`` does not need

    centroids = regions.extents[0]
    is_internal = np.equal(*group[regions.pairs.T])
    pairs = regions.pairs[is_internal & is_query[regions.pairs].any(axis=1)].T
    lengths = np.linalg.norm(np.subtract(*centroids[pairs]), axis=1) + 1e-3
    graph = csr_array((lengths, tuple(pairs.astype(np.int32))), (regions.count, regions.count))
    _, _, sources = dijkstra(
        graph, False, np.flatnonzero(is_source), return_predecessors=True, min_only=True
    )
    is_reached = sources >= 0
    nearest[is_reached] = sources[is_reached]
    if len(isolated := np.flatnonzero(is_query & ~is_reached)):
        closest = _find_closest_outlines(regions, group, is_reached, isolated)
        nearest[isolated] = nearest[closest]
    return nearest


def _find_closest_outlines(
    regions: RegionAdjacency, group: Array, is_candidate: Array, queries: Array
) -> Array:
    """Return the candidate of each query's group whose outline is closest to its centroid."""
    from scipy.spatial import KDTree

    shape, centroids = regions.regions.shape, regions.extents[0]
    is_outline = np.not_equal(*group[regions.pairs.T])[regions.border]
    pixels = np.concatenate([regions.before[is_outline], regions.after[is_outline]])
    # Centroids represent the regions that are not on an outline.
    owners = np.append(regions.regions.take(pixels), np.arange(regions.count))
    points = np.vstack([np.column_stack(np.unravel_index(pixels, shape)), centroids])
    # An extra coordinate puts the groups further apart than any two pixels.
    offset = group * float(sum(shape))
    points, owners = points[is_candidate[owners]], owners[is_candidate[owners]]
    index = KDTree(np.column_stack([points, offset[owners]]), balanced_tree=False)
    closest: Array = owners[index.query(np.column_stack([centroids, offset])[queries])[1]]
    return closest
