"""The size cue: the smaller of two regions is more often in front."""

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency


def compute_size_votes(adjacency: RegionAdjacency) -> Array:
    """Return the relative difference in area, from -1 to 1."""
    first_area, second_area = adjacency.size[adjacency.pairs.T]
    votes: Array = (second_area - first_area) / (second_area + first_area)
    return votes
