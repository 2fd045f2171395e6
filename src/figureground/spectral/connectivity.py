"""Connected components and spanning forests, by union-find."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel


def label_components(pairs: Array, node_count: int) -> Array:
    """Return each node's connected component, numbered from 0 in order of lowest node index."""
    parents = np.arange(node_count, dtype=np.int32)
    _merge_pairs(np.ascontiguousarray(pairs, np.int64), parents)
    _label_sets(parents)
    return parents


def label_connected_regions(labels: Array, markers: Array | None = None) -> Array:
    """Label the connected regions of equal label and marker in a 2-D or 3-D array.

    Regions are numbered from 0 in row-major order. The label -1 is preserved.
    """
    if markers is not None:
        labels, is_marked = labels.copy(), markers > 0
        keys = labels[is_marked].astype(np.int64) << 32 | markers[is_marked]
        labels[is_marked] = labels.max() + 1 + np.unique(keys, return_inverse=True)[1]
    flat_labels = labels.astype(np.int32, copy=False).ravel()
    parents = np.empty_like(flat_labels)
    _merge_equal_neighbours(flat_labels, labels.shape[-2], labels.shape[-1], parents)
    _label_sets(parents)
    return parents.reshape(labels.shape)


def find_spanning_forest(pairs: Array, costs: Array, node_count: int) -> Array:
    """Return the row indices of ``pairs`` in the minimum spanning forest, by ascending cost."""
    order = np.argsort(costs, kind="stable")
    sorted_pairs = pairs.take(order, 0).astype(np.int64, copy=False)
    rows: Array = order[_merge_pairs(sorted_pairs, np.arange(node_count, dtype=np.int32))]
    return rows


@kernel
def find_root(parents: Array, node: int) -> int:
    """Return the root of the set that contains ``node``, with path halving."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _merge_sets(parents: Array, first: int, second: int) -> bool:
    """Attach the higher root to the lower one. Return whether the sets were distinct."""
    first, second = find_root(parents, first), find_root(parents, second)
    parents[max(first, second)] = min(first, second)
    return first != second


@kernel
def _label_sets(parents: Array) -> None:
    """Overwrite ``parents`` with consecutive set labels. Requires ``parents[node] <= node``."""
    set_count = 0
    for node in range(len(parents)):
        if parents[node] == node:
            parents[node] = set_count
            set_count += 1
        elif parents[node] >= 0:
            parents[node] = parents[parents[node]]


@kernel
def _merge_pairs(pairs: Array, parents: Array) -> Array:
    """Merge the sets of each pair in turn. Return a mask of the pairs that joined two sets."""
    is_tree_edge = np.empty(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        is_tree_edge[pair] = _merge_sets(parents, pairs[pair, 0], pairs[pair, 1])
    return is_tree_edge


@kernel
def _merge_equal_neighbours(labels: Array, height: int, width: int, parents: Array) -> None:
    """Point each pixel to the start of its run, and merge runs where their overlap starts."""
    for row in range(len(labels) // width):
        line = labels[row * width :][:width]
        line_parents, run_start = parents[row * width :][:width], row * width
        for x in range(width):
            run_start = run_start if x and line[np.uint64(x - 1)] == line[x] else row * width + x
            line_parents[x] = run_start if line[x] >= 0 else -1
        # The row above, then the same row of the previous slice; 0 where there is none.
        for row_offset in (1 if row % height else 0, height if row >= height else 0):
            neighbours, previous_label = labels[(row - row_offset) * width :][:width], -1
            for x in range(width if row_offset else 0):
                shared_label = line[x] if line[x] == neighbours[x] else -1
                if shared_label != previous_label and shared_label >= 0:
                    _merge_sets(parents, (row - row_offset) * width + x, row * width + x)
                previous_label = shared_label
