"""Graph colouring by backtracking, with a preferred order of colours for each node."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from figureground.runtime.arrays import Array

_MAX_BACKTRACKING_STEPS = 100_000


def find_colouring(edges: Array, votes: Array, can_add_colours: bool) -> Array | None:
    """Return node colours that differ across all (n, 2) ``edges``, or None if the search fails.

    The node with the fewest available colours is next. It tries them in descending order of its
    row of the (nodes, colours) ``votes``. With ``can_add_colours``, new colours are tried last.
    """
    node_count, colour_count = votes.shape
    directed = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(node_count, node_count))
    adjacency = csr_array(directed + directed.T)
    neighbours = np.split(adjacency.indices, adjacency.indptr[1:-1])
    extra_count = can_add_colours * max(map(len, neighbours))
    votes = np.pad(votes, [(0, 0), (0, extra_count)], constant_values=-1)
    # conflicts[node, colour] counts the node's neighbours that have that colour.
    colours, conflicts = np.full(node_count, -1), np.zeros(votes.shape, int)
    stack: list[tuple[int, list[int]]] = []
    for _ in range(node_count + _MAX_BACKTRACKING_STEPS):
        if len(stack) == node_count:
            return colours
        saturation = np.count_nonzero(conflicts[:, :colour_count], axis=1)
        node = int(np.where(colours < 0, saturation, -1).argmax())
        preferences = np.argsort(-votes[node], kind="stable").tolist()
        available = [colour for colour in preferences if not conflicts[node, colour]]
        while not available:
            if not stack:
                return None
            node, available = stack.pop()
            conflicts[neighbours[node], colours[node]] -= 1
            colours[node] = -1
        colours[node] = available[0]
        conflicts[neighbours[node], available[0]] += 1
        stack.append((node, available[1:]))
    return None
