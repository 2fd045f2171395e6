"""Readers of graph files. ``read_graph`` chooses one by the file's suffix."""

from figureground.io.graphs.reader import read_graph

__all__ = ["read_graph"]
