"""Quantization of depth into layers."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.pairs import average_by_group

#: The largest depth range of one layer, in occlusion steps.
_MAX_LAYER_RANGE = 0.6
#: Adjacent groups whose depths differ by more than this go to different layers.
_MAX_NEIGHBOUR_DIFFERENCE = 0.25


def assign_layers(superpixels: RegionAdjacency, groups: Array, depth: Array) -> Array:
    """Return each superpixel's layer, which is monotonic in the mean ``depth`` of its group."""
    group = np.unique(groups, return_inverse=True)[1]
    mean_depth = average_by_group(group, depth, superpixels.size)
    front, back = group[np.concatenate([superpixels.pairs, superpixels.pairs[:, ::-1]])].T
    occludes = mean_depth[front] - mean_depth[back] > _MAX_NEIGHBOUR_DIFFERENCE
    occluded_depth = np.full(len(mean_depth), -np.inf)
    np.maximum.at(occluded_depth, front[occludes], mean_depth[back[occludes]])
    layers, layer, layer_start = np.empty(len(mean_depth), np.int32), 0, mean_depth.min()
    for index in np.argsort(mean_depth, kind="stable").tolist():
        exceeds_range = mean_depth[index] > layer_start + _MAX_LAYER_RANGE
        if exceeds_range or occluded_depth[index] >= layer_start:
            layer, layer_start = layer + 1, mean_depth[index]
        layers[index] = layer
    return layers.take(group)
