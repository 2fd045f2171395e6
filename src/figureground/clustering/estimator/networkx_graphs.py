"""NetworkX graphs as input. NetworkX is an optional dependency."""

import sys
from typing import Any

from figureground.spectral.matrices import Sparse, to_square_csr


def is_networkx(graph: object) -> bool:
    """Return whether ``graph`` is a NetworkX graph, without importing NetworkX."""
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def from_networkx(graph: Any) -> Sparse:
    """Return the weights, with nodes in the order of ``list(graph)``. Parallel edges are summed."""
    import networkx as nx

    if not len(graph):
        raise ValueError("the graph has no nodes")
    return to_square_csr(nx.to_scipy_sparse_array(graph, dtype=float), "the graph")
