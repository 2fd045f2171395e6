"""Removal of cycles from a pairwise order, because no layering can represent a cycle."""

from collections import defaultdict

import numpy as np

from figureground.runtime.arrays import Array


def break_cycles(pairs: Array, order: Array) -> tuple[Array, list[list[int]]]:
    """Return a mask of the pairs to drop, each the weakest of a cycle, and those cycles.

    A positive ``order`` puts the first node of a pair in front, and zero is no constraint. Each
    cycle lists its nodes from front to back.
    """
    is_dropped, cycles = np.zeros(len(pairs), bool), []
    successors: dict[int, list[int]] = defaultdict(list)
    for edge in np.argsort(-abs(order), kind="stable")[: np.count_nonzero(order)]:
        front, back = pairs[edge, :: 1 if order[edge] > 0 else -1].tolist()
        if path := _find_path(successors, back, front):
            is_dropped[edge] = True
            cycles.append(path)
        else:
            successors[front].append(back)
    return is_dropped, cycles


def _find_path(successors: dict[int, list[int]], source: int, target: int) -> list[int] | None:
    """Return a shortest path by breadth-first search, or None if ``target`` is unreachable."""
    paths, queue = {source: [source]}, [source]
    for node in queue:
        for successor in successors[node]:
            if successor not in paths:
                paths[successor] = [*paths[node], successor]
                queue.append(successor)
        if target in paths:
            return paths[target]
    return None
