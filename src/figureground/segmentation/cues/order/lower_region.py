"""The lower-region cue: in a photo, the region below a border is more often in front."""

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency


def compute_lower_region_votes(adjacency: RegionAdjacency) -> Array:
    """Return 1 where the first region is directly below the second; 0 everywhere in a volume."""
    is_vertical = (adjacency.axis == 0) & (adjacency.regions.ndim == 2)
    vertical_sum = adjacency.sum_by_border(adjacency.outward_sign * is_vertical)
    votes: Array = -vertical_sum / adjacency.sum_by_border()
    return votes
