"""Evidence from a caller's ``GridGraph`` of affinities, used in place of image cues."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.evidence import BoundaryMap, Evidence
from figureground.segmentation.long_range import LongRangeAffinities
from figureground.spectral.grid import GridGraph
from figureground.spectral.offsets import get_overlap_slices


def compute_affinity_evidence(graph: GridGraph) -> Evidence:
    """Convert ``graph.weights`` to a boundary map and long-range affinities.

    Raises ``ValueError`` if ``graph.offsets`` lacks the unit offset of an axis.
    """
    shape = graph.shape
    source_slices = [get_overlap_slices(shape, offset)[0] for offset in graph.offsets]
    split_probability = _compute_split_probability(graph, source_slices)
    edge_maps = np.zeros((len(shape), *shape), np.float32)
    for axis, unit_offset in enumerate(np.eye(len(shape), dtype=int)):
        offset_indices = np.flatnonzero((abs(graph.offsets) == unit_offset).all(axis=1))
        if len(offset_indices):
            directions = [split_probability[i][source_slices[i]] for i in offset_indices]
            edge_maps[axis][get_overlap_slices(shape, unit_offset)[0]] = np.mean(directions, axis=0)
        elif shape[axis] > 1:
            raise ValueError(
                "segment needs affinities between adjacent pixels: "
                f"add offset {tuple(unit_offset.tolist())} to the GridGraph"
            )
    long_range = LongRangeAffinities.from_lattice(shape, 1, graph.offsets, split_probability)
    boundary = BoundaryMap(
        edge_maps, power=1, floor=1e-3, watershed_weight=1, barrier_threshold=0.5
    )
    return Evidence(boundaries=(boundary,), long_range=(long_range,))


def _compute_split_probability(graph: GridGraph, source_slices: list[tuple[slice, ...]]) -> Array:
    """Map weights linearly from [0, max], or [-max, max] if any is negative, to [1, 0]."""
    valid_weights = [
        weights[slices] for weights, slices in zip(graph.weights, source_slices, strict=True)
    ]
    min_weight = min(weights.min(initial=0) for weights in valid_weights)
    max_magnitude = max(abs(weights).max(initial=0) for weights in valid_weights) or 1
    probability: Array = (1 - graph.weights / max_magnitude) / (2 if min_weight < 0 else 1)
    return probability.astype(np.float32)
