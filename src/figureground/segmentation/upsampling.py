"""Transfer of a hierarchy to superpixels that were upsampled to full resolution."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.tree import MergeTree
from figureground.spectral.connectivity import (
    find_spanning_forest,
    label_components,
    label_connected_regions,
)


def upsample_hierarchy(
    tree: MergeTree, upsampled_labels: Array, seeds: Array | None
) -> tuple[RegionAdjacency, Array, MergeTree]:
    """Return connected superpixels, each one's leaf index in ``tree``, and their merge tree.

    Upsampling can disconnect a label: its largest component stays, and the other fragments merge
    into a neighbour. Superpixels are also split where ``seeds`` changes.
    """
    components = RegionAdjacency(label_connected_regions(upsampled_labels))
    origin = components.sample_region_values(upsampled_labels)
    by_size = np.lexsort((-components.size, origin))
    largest = by_size[np.diff(origin[by_size], prepend=-1) > 0]
    # Once the largest components are chained at the lowest cost, a minimum spanning forest
    # attaches each fragment to exactly one of them.
    chain = np.column_stack([largest[:-1], largest[1:]])
    tie_breaker = 1e-3 * np.tanh(components.length / 50)
    merge_costs = tree.compute_merge_heights(origin[components.pairs]) - tie_breaker
    costs = np.append(np.full(len(chain), -1), merge_costs)
    pairs = np.concatenate([chain, components.pairs])
    rows = find_spanning_forest(pairs, costs, components.count) - len(chain)
    superpixel = label_components(components.pairs[rows[rows >= 0]], components.count)
    superpixel_origin = np.empty(superpixel.max() + 1, int)
    superpixel_origin[superpixel] = origin
    superpixel_origin[superpixel[largest]] = origin[largest]
    superpixels = components.merge_regions(superpixel)
    if seeds is not None:
        unsplit_labels = superpixels.regions
        superpixels = RegionAdjacency(label_connected_regions(unsplit_labels, seeds))
        superpixel_origin = superpixel_origin[superpixels.sample_region_values(unsplit_labels)]
    heights = tree.compute_merge_heights(superpixel_origin[superpixels.pairs])
    upsampled_tree = MergeTree.from_links(superpixels.count, superpixels.pairs, heights)
    return superpixels, superpixel_origin, upsampled_tree
