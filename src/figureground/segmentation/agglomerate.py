"""Agglomerative merging of regions into a tree, weakest border first."""

from collections.abc import Callable

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.segmentation.tree import MergeTree
from figureground.spectral.connectivity import find_root
from figureground.spectral.pairs import RegionGraph


def agglomerate_regions(
    graph: RegionGraph, score_borders: Callable[[RegionGraph], Array], max_height: float = np.inf
) -> MergeTree:
    """Merge in rounds: contract the weakest borders, then rescore the borders that changed.

    ``score_borders`` returns a strength for each pair of a graph. Pairs whose strength is infinite
    or above ``max_height`` are not merged. Column 0 of ``graph.region_sums`` is the region size.
    """
    # The kernels update these copies in place. A merged region has its lowest member's index.
    pairs = graph.pairs.astype(np.int64, order="C")
    region_sums = graph.region_sums.astype(float, order="C")
    pair_sums, rows = graph.pair_sums.astype(float, order="C"), np.arange(len(pairs))
    strengths = score_borders(RegionGraph(pairs, pair_sums, region_sums)).astype(float)
    leaf_count = region_count = len(region_sums)
    roots, region_heights = np.arange(leaf_count, dtype=np.int32), np.zeros(leaf_count)
    links, heights = [np.empty((0, 2), int)], [np.empty(0)]
    while len(selected := _select_links(pairs, strengths, region_sums, region_count, max_height)):
        links.append(pairs.take(selected, 0))
        heights.append(strengths.take(selected))
        is_merged = _merge_regions(links[-1], heights[-1], roots, region_heights, region_sums)
        pair_count, changed = _merge_borders(roots, is_merged, pairs, rows, strengths, pair_sums)
        pairs, rows, strengths = pairs[:pair_count], rows[:pair_count], strengths[:pair_count]
        strengths[changed] = score_borders(
            RegionGraph(pairs.take(changed, 0), pair_sums.take(rows.take(changed), 0), region_sums)
        )
        region_count -= len(selected)
    return MergeTree.from_links(leaf_count, np.concatenate(links), np.concatenate(heights))


def _select_links(
    pairs: Array, strengths: Array, region_sums: Array, region_count: int, max_height: float
) -> Array:
    """Return the pairs to merge in this round, in ascending strength. They form a forest."""
    eligible, candidate_count = _find_candidate_links(pairs, strengths, region_sums, max_height)
    # Large rounds are fast. Small rounds keep the merge order accurate when few regions remain.
    fraction = 0.4 if region_count > 400 else 0.25 if region_count > 60 else 0.15
    order = strengths.take(eligible).argsort(kind="stable")
    return eligible.take(order[: int(fraction * candidate_count) + 1])


@kernel
def _find_candidate_links(
    pairs: Array, strengths: Array, region_sums: Array, max_height: float
) -> tuple[Array, int]:
    """Return the candidates that are weak enough to merge now, and the count of all candidates.

    A candidate is a pair that is the weakest border of the smaller of its two regions.
    """
    weakest_pair, indices = np.empty(len(region_sums), np.int32), np.empty(len(pairs), np.int64)
    finite_count, min_strength = 0, np.inf
    for pair in range(len(pairs)):
        indices[finite_count] = pair
        finite_count += strengths[pair] < np.inf
    for pair in indices[:finite_count]:
        weakest_pair[pairs[pair, 0]] = weakest_pair[pairs[pair, 1]] = pair
        min_strength = min(min_strength, strengths[pair])
    for pair in indices[:finite_count][::-1]:
        for region in (pairs[pair, 0], pairs[pair, 1]):
            current = weakest_pair[region]
            weakest_pair[region] = pair if strengths[pair] <= strengths[current] else current
    # Defer strong links, which would raise the heights of weak links that merge later.
    threshold, eligible_count, candidate_count = min(1.05 * min_strength + 0.008, max_height), 0, 0
    for pair in indices[:finite_count]:
        source, target = pairs[pair, 0], pairs[pair, 1]
        # Only the smaller region selects, so that it cannot bridge two large ones in one round.
        smaller = source if region_sums[source, 0] <= region_sums[target, 0] else target
        is_candidate = weakest_pair[smaller] == pair
        indices[eligible_count] = pair
        candidate_count += is_candidate
        eligible_count += is_candidate & (strengths[pair] <= threshold)
    return indices[:eligible_count], candidate_count


@kernel
def _merge_regions(
    links: Array, heights: Array, roots: Array, region_heights: Array, region_sums: Array
) -> Array:
    """Add the sums of the linked regions, and return a flag for each region that took part."""
    is_merged = np.zeros(len(roots), np.bool_)
    for link in range(len(links)):
        # A link below either of its subtrees would make cuts of the tree disconnected.
        source, target = links[link, 0], links[link, 1]
        heights[link] = max(heights[link], region_heights[source], region_heights[target])
    for link in range(len(links)):
        source, target = find_root(roots, links[link, 0]), find_root(roots, links[link, 1])
        low, high = min(source, target), max(source, target)
        roots[high], is_merged[low], is_merged[high] = low, True, True
        region_heights[low] = max(region_heights[low], region_heights[high], heights[link])
        for column in range(region_sums.shape[1]):
            region_sums[low, column] += region_sums[high, column]
    return is_merged


@kernel
def _merge_borders(
    roots: Array, is_merged: Array, pairs: Array, rows: Array, strengths: Array, pair_sums: Array
) -> tuple[int, Array]:
    """Compact ``pairs``, ``rows`` and ``strengths`` in place, adding the sums of duplicate pairs.

    ``rows`` indexes ``pair_sums``. Returns the new pair count, and the pairs with a merged region.
    """
    pair_count, changed_count = 0, 0
    changed, previous_in_bucket = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int32)
    # A chained hash table of the changed pairs. Entries are pair index + 1, and 0 ends a chain.
    bucket_count = 1 << int(np.log2(len(pairs)))
    bucket_heads = np.zeros(bucket_count, np.int32)
    for pair in range(len(pairs)):
        low, high = pairs[pair, 0], pairs[pair, 1]
        if is_merged[low] | is_merged[high]:
            source, target = find_root(roots, low), find_root(roots, high)
            low, high = min(source, target), max(source, target)
            if low == high:
                continue
            bucket = (low * 40503 + high) & (bucket_count - 1)
            duplicate = bucket_heads[bucket] - 1
            while duplicate >= 0 and (pairs[duplicate, 0] != low or pairs[duplicate, 1] != high):
                duplicate = previous_in_bucket[duplicate] - 1
            if duplicate >= 0:
                for column in range(pair_sums.shape[1]):
                    pair_sums[rows[duplicate], column] += pair_sums[rows[pair], column]
                continue
            previous_in_bucket[pair_count] = bucket_heads[bucket]
            bucket_heads[bucket] = pair_count + 1
            changed[changed_count] = pair_count
            changed_count += 1
        pairs[pair_count, 0], pairs[pair_count, 1] = low, high
        rows[pair_count], strengths[pair_count] = rows[pair], strengths[pair]
        pair_count += 1
    return pair_count, changed[:changed_count]


def compute_mean_distances(region_sums: Array, pairs: Array, columns: slice) -> Array:
    """Return, for each pair, the squared distance between its regions' means in ``columns``."""
    return _compute_mean_distances(region_sums, pairs, *columns.indices(region_sums.shape[1])[:2])


@kernel
def _compute_mean_distances(region_sums: Array, pairs: Array, start: int, stop: int) -> Array:
    distances = np.empty(len(pairs))
    for pair in range(len(pairs)):
        source, target = pairs[pair, 0], pairs[pair, 1]
        distances[pair] = compute_mean_distance(region_sums, source, target, start, stop)
    return distances


@kernel
def compute_mean_distance(
    region_sums: Array, source: int, target: int, start: int, stop: int
) -> float:
    """Return the squared distance between two regions' means in the columns ``start:stop``."""
    total, source_scale, target_scale = 0.0, 1 / region_sums[source, 0], 1 / region_sums[target, 0]
    for column in range(np.uint64(start), np.uint64(stop)):
        total += (
            region_sums[source, column] * source_scale - region_sums[target, column] * target_scale
        ) ** 2
    return total
