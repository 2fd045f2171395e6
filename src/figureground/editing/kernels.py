"""The pixel and graph loops of a click. Images are passed as volumes."""

import heapq

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel


@kernel
def sum_coordinates(labels: Array, mask: Array, value: bool, sums: Array) -> None:
    """Add (1, z, y, x) to ``sums[label]`` for each pixel where ``mask`` equals ``value``."""
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            row, flags, start = labels[z, y], mask[z, y], 0
            label, flag = row[0], flags[0]
            for x in range(1, len(row) + 1):
                if x < len(row) and row[x] == label and flags[x] == flag:
                    continue
                if flag == value:
                    sums[label, 0] += x - start
                    sums[label, 1] += (x - start) * z
                    sums[label, 2] += (x - start) * y
                    sums[label, 3] += (x - start) * (start + x - 1) / 2
                if x < len(row):
                    start, label, flag = x, row[x], flags[x]


@kernel
def invert_connected_pixels(
    labels: Array, is_selected: Array, mask: Array, z: int, y: int, x: int
) -> None:
    """Invert ``mask`` by a flood fill from (z, y, x), within the labels that ``is_selected``."""
    old_value = mask[z, y, x]
    stack = [(z, y, x)]
    while stack:
        z, y, x = stack.pop()
        row, flags = labels[z, y], mask[z, y]
        if flags[x] != old_value:
            continue
        start, stop = x, x + 1
        while start > 0 and flags[start - 1] == old_value and is_selected[row[start - 1]]:
            start -= 1
        while stop < len(row) and flags[stop] == old_value and is_selected[row[stop]]:
            stop += 1
        flags[start:stop] = not old_value
        for next_z, next_y in ((z, y - 1), (z, y + 1), (z - 1, y), (z + 1, y)):
            if 0 <= next_z < labels.shape[0] and 0 <= next_y < labels.shape[1]:
                row, flags, was_fillable = labels[next_z, next_y], mask[next_z, next_y], False
                for column in range(start, stop):
                    is_fillable = flags[column] == old_value and is_selected[row[column]]
                    if is_fillable and not was_fillable:
                        stack.append((next_z, next_y, column))
                    was_fillable = is_fillable


@kernel
def compute_path_costs(
    row_starts: Array, targets: Array, edge_costs: Array, source: int, is_minimax: bool
) -> Array:
    """Run Dijkstra's algorithm from ``source`` on a CSR graph.

    A path costs the sum of its ``edge_costs`` or, if ``is_minimax``, their maximum. The empty
    path costs 0, so ``edge_costs`` must not be negative.
    """
    costs = np.empty(len(row_starts) - 1, np.float32)
    costs[:] = np.inf
    costs[source] = 0
    heap = [(costs[source], source)]
    while heap:
        cost, node = heapq.heappop(heap)
        if cost > costs[node]:
            continue
        for edge in range(row_starts[node], row_starts[node + 1]):
            new_cost = max(cost, edge_costs[edge]) if is_minimax else cost + edge_costs[edge]
            if new_cost < costs[targets[edge]]:
                costs[targets[edge]] = new_cost
                heapq.heappush(heap, (new_cost, targets[edge]))
    return costs
