"""Graphs as sorted edge lists, and reductions over groups of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.matrices import Sparse


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """Additive statistics of regions and of region pairs, which merging sums."""

    pairs: Array  #: (pairs, 2), sorted
    pair_sums: Array  #: (pairs, quantities)
    region_sums: Array  #: (regions, quantities)

    def merge_regions(self, groups: Array) -> tuple[RegionGraph, Array]:
        """Return the graph of the groups, and each pair's row in it (-1 if inside one group)."""
        group_count = int(groups.max()) + 1
        sources, targets = groups.take(self.pairs.T)
        pairs, rows = find_unique_pairs(sources, targets, group_count)
        pair_sums = sum_by_group(rows, self.pair_sums, len(pairs))
        region_sums = sum_by_group(groups, self.region_sums, group_count)
        return RegionGraph(pairs, pair_sums, region_sums), rows


def find_pairs(pairs: Array, sources: Array, targets: Array) -> Array:
    """Return the row of each unordered (source, target) in the sorted ``pairs``; -1 if absent."""

    def pack_keys(low: Array, high: Array) -> Array:
        return np.asarray(low.astype(np.int64) << 32 | high)

    keys = np.append(pack_keys(*pairs.T), np.iinfo(np.int64).max)
    queries = pack_keys(np.minimum(sources, targets), np.maximum(sources, targets))
    rows = np.searchsorted(keys, queries)
    return np.where(keys[rows] == queries, rows, -1)


def find_unique_pairs(sources: Array, targets: Array, node_count: int) -> tuple[Array, Array]:
    """Return the sorted unique unordered pairs, and the index of each input pair among them.

    Self-loops and pairs that contain -1 are omitted, and have the index -1.
    """
    low = np.minimum(sources, targets, dtype=np.int32)
    high = np.maximum(sources, targets, dtype=np.int32)
    pairs, inverse = np.empty((len(low), 2), np.int64), np.full(len(low), -1, np.int32)
    return pairs[: _sort_pairs(low, high, node_count, pairs, inverse)].copy(), inverse


def build_pair_matrix(pairs: Array, values: Array, node_count: int, skew: bool = False) -> Sparse:
    """Return the Hermitian or, if ``skew``, skew-symmetric matrix with ``values`` at ``pairs``."""
    # With the lower triangle first, sorted pairs give sorted column indices.
    data = np.concatenate([-values if skew else values.conj(), values])
    sources, targets = pairs.T.astype(np.int32)
    coordinates = np.append(targets, sources), np.append(sources, targets)
    return coo_array((data, coordinates), shape=(node_count, node_count)).tocsr()


def sum_by_group(groups: Array, values: Array, group_count: int) -> Array:
    """Sum the rows of ``values`` in each group. Rows of group -1 are ignored."""
    sums = np.zeros((group_count, values.shape[-1]))
    rows = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)
    rows = rows.reshape(groups.size, values.shape[-1])
    _accumulate_rows(groups.astype(np.int32, copy=False).ravel(), rows, sums)
    return sums


def average_by_group(groups: Array, values: Array, weights: Array) -> Array:
    """Return the weighted mean of ``values``, or of its rows, in each group; 0 if it is empty."""
    weighted = np.column_stack([weights, (values.T * weights).T])
    sums = sum_by_group(groups, weighted, int(groups.max()) + 1)
    means: Array = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)
    return means.reshape(len(sums), *values.shape[1:])


def compute_squared_distances(left: Array, right: Array) -> Array:
    """Return the (len(left), len(right)) squared Euclidean distances between rows."""
    squares: Array = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
    return squares.clip(0)


def find_first_members(groups: Array) -> Array:
    """Return the lowest index in each of the groups 0..n-1."""
    first_members = np.empty(groups.max() + 1, np.int64)
    first_members[groups[::-1]] = np.arange(len(groups))[::-1]
    return first_members


@kernel
def _accumulate_rows(groups: Array, rows: Array, sums: Array) -> None:
    if rows.shape[1] == 1:  # sum each run in a register, to avoid a store-to-load dependency
        total = 0.0
        for row in range(len(groups)):
            total += rows[row, 0]
            if row + 1 == len(groups) or groups[row + 1] != groups[row]:
                if groups[row] >= 0:
                    sums[groups[row], 0] += total
                total = 0.0
        return
    for row in range(len(groups)):
        if groups[row] >= 0:
            for column in range(rows.shape[1]):
                sums[np.uint32(groups[row]), column] += rows[row, column]


@kernel
def _sort_pairs(low: Array, high: Array, node_count: int, pairs: Array, inverse: Array) -> int:
    """Write the unique pairs and their ``inverse`` indices, and return the number of pairs.

    This is a radix sort: two stable counting sorts, by ``high`` and then by ``low``.
    """
    order, valid_count = np.empty(len(low), np.uint32), 0
    for index in range(len(low)):
        order[valid_count] = index
        valid_count += (low[index] != high[index]) & (low[index] >= 0)
    order, order_by_high = order[:valid_count], np.empty(valid_count, np.uint32)
    high_slots, low_slots = np.zeros(node_count + 1, np.uint32), np.zeros(node_count + 1, np.uint32)
    for pair in order:
        high_slots[np.uint32(high[pair] + 1)] += 1
        low_slots[np.uint32(low[pair] + 1)] += 1
    for node in range(node_count):
        high_slots[node + 1] += high_slots[node]
        low_slots[node + 1] += low_slots[node]
    for pair in order:
        order_by_high[high_slots[np.uint32(high[pair])]] = pair
        high_slots[np.uint32(high[pair])] += 1
    for pair in order_by_high:
        order[low_slots[np.uint32(low[pair])]] = pair
        low_slots[np.uint32(low[pair])] += 1
    pair_count, source, target = 0, -1, -1
    for pair in order:
        pair_count += (low[pair] != source) | (high[pair] != target)
        source, target = low[pair], high[pair]
        pairs[np.uint64(pair_count - 1), 0], pairs[np.uint64(pair_count - 1), 1] = source, target
        inverse[pair] = pair_count - 1
    return pair_count
