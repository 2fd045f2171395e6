"""The matrix pencil (N + W + iR, D), whose generalized eigenproblem relaxes every cut."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse, triu

from figureground.runtime.arrays import Array
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.grid import GridGraph
from figureground.spectral.locality import is_banded
from figureground.spectral.matrices import Graph, Sparse, with_data
from figureground.spectral.validation import validate_graph


class Term(NamedTuple):
    """One graph of a pencil. An entry w contributes ``even_factor * |w| + odd_factor * w``.

    The factors are (0, 1) for weights. For an order they are (0, i), which gives iR; or, with an
    angle a, (cos a, i sin a), which gives |R| exp(i a sign R).
    """

    graph: Sparse | GridGraph
    even_factor: float = 0.0
    odd_factor: complex = 1.0

    @property
    def is_order(self) -> bool:
        return isinstance(self.odd_factor, complex)

    @property
    def is_complex(self) -> bool:
        entries = self.graph.weights if isinstance(self.graph, GridGraph) else self.graph.data
        return self.is_order or np.iscomplexobj(entries)

    @property
    def entry_count(self) -> int:
        graph = self.graph
        return int(2 * graph.weights.size if isinstance(graph, GridGraph) else graph.nnz)

    def to_raw_matrix(self) -> Sparse:
        """Return ``graph`` as CSR, without the factors."""
        graph = self.graph
        return graph.to_sparse(self.is_order) if isinstance(graph, GridGraph) else graph

    def to_matrix(self) -> Sparse:
        """Return the term's Hermitian matrix, with the factors applied."""
        raw = self.to_raw_matrix()
        if not self.is_order:
            return raw
        return with_data(raw, self.even_factor * abs(raw.data) + self.odd_factor * raw.data)


@dataclass(frozen=True, eq=False)
class Pencil:
    """The matrix pair (diag(repulsion) + the sum of the terms, diag(degree)).

    The terms are stored separately, and grids are not converted, because the solver assembles
    them in its own format.
    """

    terms: tuple[Term, ...]
    degree: Array  #: the diagonal of D
    repulsion: Array  #: the diagonal of N: the row sums of the negative weights' magnitudes
    order_sums: Array | None = None  #: the row sums of |R|, if R is a term without an angle

    @classmethod
    def from_matrix(cls, weights: Sparse, degree: Array, repulsion: Array) -> Self:
        """Return the pencil of one Hermitian matrix, without validation."""
        return cls((Term(weights),), degree, repulsion)

    def __len__(self) -> int:
        return len(self.degree)

    @cached_property
    def weights(self) -> Sparse:
        """The sum of the terms, which is Hermitian."""
        return reduce(operator.add, (term.to_matrix() for term in self.terms))

    @cached_property
    def is_complex(self) -> bool:
        return any(term.is_complex for term in self.terms)

    @cached_property
    def repulsion_ratio(self) -> Array:
        """Each node's (repulsion + order) / degree. No eigenvalue exceeds 1 + its maximum."""
        order_sums = 0 if self.order_sums is None else self.order_sums
        ratio: Array = (self.repulsion + order_sums) / self.degree
        return ratio

    @property
    def largest_term(self) -> Term:
        return max(self.terms, key=lambda term: term.entry_count)

    @property
    def entry_count(self) -> int:
        """The number of entries in the largest term."""
        return self.largest_term.entry_count

    @cached_property
    def is_banded(self) -> bool:
        graph = self.largest_term.graph
        return isinstance(graph, GridGraph) or is_banded(graph)

    @cached_property
    def upper_triangle(self) -> Any:
        """The strict upper triangle of ``weights``, in COO format."""
        return triu(self.weights, 1)

    def contract(self, groups: Array) -> Pencil:
        """Restrict the pencil to vectors that are constant on each group."""
        terms = tuple(Term(contract_matrix(term.to_matrix(), groups)) for term in self.terms)
        degree, repulsion = np.bincount(groups, self.degree), np.bincount(groups, self.repulsion)
        order_sums = None if self.order_sums is None else np.bincount(groups, self.order_sums)
        return Pencil(terms, degree, repulsion, order_sums)

    def select_nodes(self, nodes: Array) -> Pencil:
        """Restrict the pencil to vectors that are zero outside ``nodes``."""
        terms = (term._replace(graph=term.to_raw_matrix()[nodes][:, nodes]) for term in self.terms)
        order_sums = None if self.order_sums is None else self.order_sums[nodes]
        return Pencil(tuple(terms), self.degree[nodes], self.repulsion[nodes], order_sums)


def build_pencil(weights: Graph, order: Graph | None = None, angle: float | None = None) -> Pencil:
    """Validate the arguments of ``embed``, and return their pencil.

    Degrees and repulsion are computed for each graph of ``weights`` separately, and then summed.
    """
    if angle is not None and order is None:
        raise ValueError(f"angle={angle} requires order, which is None")
    if angle is not None and not np.isfinite(angle):
        raise ValueError(f"angle must be a finite number of radians; got {angle}")
    inputs = enumerate_graphs(weights, "weights")
    graphs = {name: validate_graph(graph, name) for name, graph in inputs.items()}
    orders = {} if order is None else {"order": validate_graph(order, "order", skew=True)}
    sizes = {name: len(graph.degree) for name, graph in (graphs | orders).items()}
    if len(set(sizes.values())) > 1:
        shapes = ", ".join(f"{name} is {size, size}" for name, size in sizes.items())
        raise ValueError(f"every graph must have the same shape, but {shapes}")
    terms = tuple(Term(graph.graph) for graph in graphs.values())
    degree = reduce(operator.add, (graph.degree for graph in graphs.values()))
    repulsion = reduce(operator.add, (graph.repulsion for graph in graphs.values()))
    if not orders:
        return Pencil(terms, degree, repulsion)
    order_graph, order_sums = orders["order"].graph, orders["order"].degree
    if angle is None:
        return Pencil((*terms, Term(order_graph, 0.0, 1j)), degree, repulsion, order_sums)
    angular_term = Term(order_graph, math.cos(angle), 1j * math.sin(angle))
    return Pencil((*terms, angular_term), degree + order_sums, repulsion)


def enumerate_graphs(graphs: Graph, name: str) -> dict[str, Graph]:
    """Key one graph, or each of a list, by its name for error messages.

    A list of 1-D rows is one matrix, not a list of graphs.
    """
    if isinstance(graphs, list | tuple) and graphs:
        first = graphs[0]
        if isinstance(first, GridGraph) or issparse(first) or np.ndim(first) == 2:
            return {f"{name}[{index}]": graph for index, graph in enumerate(graphs)}
    return {name: graphs}
