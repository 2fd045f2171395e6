"""Amodal completion: a region that separates two regions of equal colour occludes them."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.pairs import find_pairs

#: Two neighbours of a region are compared if they are within this window in its neighbour list.
_NEIGHBOUR_WINDOW = 8


def find_interruptions(
    adjacency: RegionAdjacency, colours: Array, max_colour_distance: float
) -> Array:
    """Return (n, 3) regions: an occluder, then two non-adjacent neighbours of equal colour."""
    edges = np.concatenate([adjacency.pairs, adjacency.pairs[:, ::-1]])
    # Enclosed neighbours, such as two eyes in a face, are not occluded.
    border_length = np.tile(adjacency.sum_by_border(), 2)
    edges = edges[border_length < 0.9 * adjacency.inner_perimeter[edges[:, 1]]]
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    edge_pairs = np.concatenate(
        [np.hstack([edges[:-shift], edges[shift:]]) for shift in range(1, _NEIGHBOUR_WINDOW)]
    )
    occluder, first, second = edge_pairs[edge_pairs[:, 0] == edge_pairs[:, 2]][:, [0, 1, 3]].T
    is_similar = np.linalg.norm(colours[first] - colours[second], axis=1) < max_colour_distance
    is_match = is_similar & (find_pairs(adjacency.pairs, first, second) < 0)
    return np.column_stack([occluder[is_match], first[is_match], second[is_match]])


def compute_interruption_votes(adjacency: RegionAdjacency, triples: Array) -> Array:
    """Return 1 where the first region is an occluder in ``triples``, -1 where the second is."""
    votes, occluder = np.zeros(len(adjacency.pairs)), triples[:, 0]
    for occluded in triples[:, 1:].T:
        votes[find_pairs(adjacency.pairs, occluder, occluded)] = np.sign(occluded - occluder)
    return votes
