"""The intervening-contour cue: a contour between two pixels separates them."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.long_range import LongRangeAffinities
from figureground.spectral.offsets import get_overlap_slices

#: Pair distances in lattice steps. Each is twice the last, so the running maximum can be reused.
_DISTANCES = (1, 2, 4, 8)


def compute_long_range_affinities(
    edge_maps: Array, appearance: Array, stride: int
) -> LongRangeAffinities:
    """Score axis-aligned pairs by the strongest edge between them and by appearance distance."""
    shape = edge_maps.shape[1:]
    lattice = [slice(None, None, stride)] * len(shape)
    features = appearance[tuple(lattice)]
    offsets, split_probability = [], []
    for axis, unit_offset in enumerate(np.eye(len(shape), dtype=int)):
        lines = edge_maps[axis][(*lattice[:axis], slice(None), *lattice[axis + 1 :])]
        max_edge = np.maximum.reduceat(lines, np.arange(0, shape[axis], stride), axis=axis)
        for distance in _DISTANCES:
            source, target = get_overlap_slices(max_edge.shape, distance * unit_offset)
            squared_distance = np.zeros_like(max_edge)
            squared_distance[source] = ((features[source] - features[target]) ** 2).sum(axis=-1)
            odds = max_edge * (0.3 + 6 * squared_distance)
            offsets.append(distance * unit_offset)
            split_probability.append(odds / (1 + odds))
            max_edge[source] = np.maximum(max_edge[source], max_edge[target])
    return LongRangeAffinities.from_lattice(
        shape, stride, np.array(offsets), np.array(split_probability)
    )
