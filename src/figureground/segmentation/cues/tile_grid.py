"""A grid that bounds superpixel size, so that seeds and depth can split areas with no contour."""

import numpy as np

from figureground.runtime.arrays import Shape
from figureground.segmentation.evidence import BoundaryMap

_TILE_SIZE = 12


def create_tile_boundary(shape: Shape) -> BoundaryMap:
    """Return a watershed barrier every ``_TILE_SIZE`` pixels. It has no effect on merging."""
    barriers = np.zeros((len(shape), *shape), bool)
    for axis, edge_map in enumerate(barriers):
        np.moveaxis(edge_map, axis, 0)[_TILE_SIZE - 1 :: _TILE_SIZE] = True
    return BoundaryMap(barriers, barrier_threshold=1)
