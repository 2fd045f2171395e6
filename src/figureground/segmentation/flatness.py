"""Detection of flat-coloured regions, as in drawings, between which a faint step is a border."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.pairs import average_by_group


def compute_flatness(
    superpixels: RegionAdjacency, colours: Array, superpixel_region: Array, pairs: Array
) -> Array:
    """Score each of the region ``pairs`` from 0 to 1.

    The score nears 1 where the colour contrast between the two regions exceeds the variation among
    the superpixels' ``colours`` within them.
    """
    means = average_by_group(superpixel_region, colours, superpixels.size)
    deviation = np.linalg.norm(colours - means[superpixel_region], axis=1)
    spread = average_by_group(superpixel_region, deviation, superpixels.size)
    contrast = np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1)
    noise = spread[pairs].sum(axis=1) + 8 * np.average(deviation, weights=superpixels.size) + 1e-3
    flatness: Array = contrast**4 / (contrast**4 + noise**4)
    return flatness
