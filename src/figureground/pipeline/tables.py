"""Per-segment and per-object statistics, from arrays with one value per superpixel."""

from collections.abc import Iterable, Mapping

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.majority import find_majority_values
from figureground.spectral.pairs import average_by_group, find_first_members, find_unique_pairs

type Table = list[dict[str, object]]


def build_segment_table(
    superpixels: RegionAdjacency, labels: Array, layers: Array, phase: Array
) -> Table:
    unique_labels, segment = np.unique(labels, return_inverse=True)
    neighbours: list[list[int]] = [[] for _ in unique_labels]
    sources, targets = segment[superpixels.pairs.T]
    pairs = find_unique_pairs(sources, targets, len(unique_labels))[0]
    for source_index, target_index in pairs.tolist():
        neighbours[source_index].append(int(unique_labels[target_index]))
        neighbours[target_index].append(int(unique_labels[source_index]))
    return _convert_to_rows(
        {
            "label": unique_labels.tolist(),
            "area": np.bincount(segment, superpixels.size).astype(int).tolist(),
            "layer": find_majority_values(segment, layers, superpixels.size).tolist(),
            "phase": average_by_group(segment, phase, superpixels.size).tolist(),
            "neighbours": neighbours,
        }
    )


def build_object_table(
    superpixels: RegionAdjacency,
    objects: Array,
    layers: Array,
    phase: Array,
    figure: Array,
    confidence: Array,
) -> Table:
    size, (centroids, starts, stops) = superpixels.size, superpixels.extents
    ndim = starts.shape[1]
    boxes = np.zeros((objects.max() + 1, 2 * ndim), np.int64)
    boxes[objects] = np.hstack([starts, stops])
    np.minimum.at(boxes[:, :ndim], objects, starts)
    np.maximum.at(boxes[:, ndim:], objects, stops)
    first_members = find_first_members(objects)[1:]
    return _convert_to_rows(
        {
            "object": objects[first_members].tolist(),
            "area": np.bincount(objects, size)[1:].astype(int).tolist(),
            "box": map(tuple, boxes[1:].tolist()),
            "centroid": map(tuple, average_by_group(objects, centroids, size)[1:].tolist()),
            "layer": layers[first_members].tolist(),
            "phase": average_by_group(objects, phase, size)[1:].tolist(),
            "figure": figure[first_members].tolist(),
            "confidence": confidence.tolist(),
        }
    )


def _convert_to_rows(columns: Mapping[str, Iterable[object]]) -> Table:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
