"""The surroundedness cue: an enclosed region is in front of the region that encloses it."""

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency


def compute_surroundedness_votes(adjacency: RegionAdjacency) -> Array:
    """Compare the fractions of the two regions' perimeters that their shared border covers."""
    perimeter = adjacency.inner_perimeter + adjacency.frame_length
    fraction = adjacency.sum_by_border()[:, None] / perimeter[adjacency.pairs]
    votes: Array = fraction[:, 0] ** 2 - fraction[:, 1] ** 2
    return votes
