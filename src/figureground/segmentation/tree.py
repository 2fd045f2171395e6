"""The merge tree: links between superpixels, in merge order."""

from dataclasses import dataclass

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.connectivity import find_root, find_spanning_forest, label_components


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Link i merges the regions that contain the two leaves ``links[i]``.

    Disconnected components of a mask are never merged, so this may be a forest.
    """

    count: int  #: the number of leaves
    links: Array
    heights: Array  #: ascending, in [0, 1]

    @classmethod
    def from_links(cls, count: int, links: Array, heights: Array) -> MergeTree:
        """Sort ``links`` by height, and drop those that would close a cycle."""
        rows = find_spanning_forest(links, heights, count)
        return cls(count, links[rows].astype(np.int64), heights[rows].astype(np.float32))

    def count_regions_above(self, threshold: float) -> int:
        """Return the number of regions left after every merge at or below ``threshold``."""
        return self.count - int(np.searchsorted(self.heights, np.float32(threshold), "right"))

    def cut(self, region_count: int) -> Array:
        """Return each leaf's region index when merging stops at ``region_count`` regions."""
        return label_components(self.links[: max(self.count - region_count, 0)], self.count)

    def compute_merge_heights(self, pairs: Array) -> Array:
        """Return the height at which each pair of leaves merges, or 1 if it never does."""
        parent, parent_link = _build_union_tree(self.links, self.count)
        pairs, merge_links = np.ascontiguousarray(pairs, np.int64), np.empty(len(pairs), np.int64)
        arguments = parent, parent_link, len(self.links), pairs, merge_links
        map_row_ranges(_find_merge_links, len(pairs), 8 * len(pairs), *arguments)
        heights: Array = np.append(self.heights, np.array([1, 0], np.float32))[merge_links]
        return heights

    def to_linkage(self) -> Array:
        """Return SciPy's linkage matrix. The trees of a forest merge last, at height 1."""
        _, roots = np.unique(self.cut(1), return_index=True)
        root_links = np.column_stack([np.zeros_like(roots[1:]), roots[1:]])
        linkage = np.empty((self.count - 1, 4))
        linkage[:, 2] = np.append(self.heights, np.ones(len(root_links)))
        _fill_linkage(np.vstack([self.links, root_links]), np.arange(2 * self.count), linkage)
        return linkage


@kernel
def _fill_linkage(links: Array, parent: Array, linkage: Array) -> None:
    """Write each merge's two clusters and leaf count. Merge i creates cluster leaf_count + i."""
    leaf_count = len(links) + 1
    size = np.ones(len(parent))
    for row in range(len(links)):
        source, target = find_root(parent, links[row, 0]), find_root(parent, links[row, 1])
        parent[source] = parent[target] = leaf_count + row
        size[leaf_count + row] = size[source] + size[target]
        linkage[row, 0], linkage[row, 1] = min(source, target), max(source, target)
        linkage[row, 3] = size[leaf_count + row]


@kernel
def _build_union_tree(links: Array, leaf_count: int) -> tuple[Array, Array]:
    """Return each node's parent under union by size, and the link that attached it.

    A root has the link index ``len(links)``. Union by size keeps the depth logarithmic.
    """
    parent, parent_link = np.empty(leaf_count, np.int32), np.empty(leaf_count, np.int32)
    size = np.empty(leaf_count, np.int32)
    for node in range(leaf_count):
        parent[node], size[node], parent_link[node] = node, 1, len(links)
    for link in range(len(links)):
        source, target = links[link, 0], links[link, 1]
        while parent[source] != source:
            source = parent[source]
        while parent[target] != target:
            target = parent[target]
        if source != target:
            small, large = (source, target) if size[source] < size[target] else (target, source)
            parent[small], parent_link[small] = large, link
            size[large] += size[small]
    return parent, parent_link


@kernel
def _find_merge_links(
    start: int, stop: int, parent: Array, parent_link: Array, link_count: int, pairs: Array,
    merge_links: Array,
) -> None:  # fmt: skip
    """Write the link that merges each pair: -1 for equal leaves, ``link_count`` for none."""
    for pair in range(start, stop):
        source, target, link = pairs[pair, 0], pairs[pair, 1], -1
        while source != target and link != link_count:
            if parent_link[source] > parent_link[target]:
                source, target = target, source
            link, source = parent_link[source], parent[source]
        merge_links[pair] = link
