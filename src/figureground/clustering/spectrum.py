"""A graph's regularised pencil and its leading eigenpairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from figureground.clustering.local_search import aggregate_nodes
from figureground.clustering.metrics import compute_degrees
from figureground.clustering.outliers import count_outliers, probe_outliers
from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Sparse, with_data
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.embed import solve_pencil

#: Up to this many vectors are computed on nodes, and any more on aggregates.
MAX_NODE_VECTORS = 16
#: Fractions of the mean degree added to every degree, so that no vector localises on a few weakly
#: connected nodes. The weak one rounds best; the strong one best separates clusters from noise.
WEAK_REGULARISATION, STRONG_REGULARISATION = 0.1, 0.75
#: The mean degree is capped at this many typical weights, or it would dominate a small cluster's.
_MAX_MEAN_DEGREE = 20
#: A loose tolerance mislabels nodes where clusters overlap. On small graphs a tight one is cheap.
_MAX_NODES_FOR_TIGHT_TOL, _TIGHT_TOL, _LOOSE_TOL = 2000, 1e-5, 4e-2


def build_regularised_pencil(
    weights: Sparse, regularisation: float = STRONG_REGULARISATION, is_skew: bool = False
) -> Pencil:
    """Return (W, D + tI), where t is ``regularisation`` times the mean degree.

    W is the real ``weights``, times i if ``is_skew``.

    It omits the term N of Yu and Shi's criterion, which rewards two nodes that repel for being in
    any cluster, and not only for being in different ones.
    """
    degrees = compute_degrees(weights)
    typical_weight = weights.data @ weights.data / (degrees.sum() or 1)
    degrees += regularisation * (min(degrees.mean(), _MAX_MEAN_DEGREE * typical_weight) or 1)
    weights = with_data(weights, 1j * weights.data) if is_skew else weights
    return Pencil.from_matrix(weights, degrees, np.zeros(len(degrees)))


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenpairs of a pencil, or of its restriction to vectors that are constant on aggregates."""

    pencil: Pencil
    values: Array
    vectors: Array  #: a row for each aggregate, or for each node if ``aggregates`` is None
    aggregates: Array | None = None  #: each node's aggregate

    @classmethod
    def from_pencil(cls, pencil: Pencil, vector_count: int) -> Self:
        """Compute the first ``vector_count`` eigenpairs, or all if there are fewer."""
        tol = _TIGHT_TOL if len(pencil) <= _MAX_NODES_FOR_TIGHT_TOL else _LOOSE_TOL
        result = solve_pencil(pencil, min(vector_count, len(pencil)), tol)
        return cls(pencil, result.values, result.vectors)

    @classmethod
    def from_aggregates(cls, pencil: Pencil, vector_count: int, aggregate_count: int) -> Self:
        """Approximate hundreds of eigenpairs, at a cost that hardly depends on their number.

        The result has ``vector_count`` vectors if that is at most ``aggregate_count / 2``.
        """
        if len(pencil) <= 1.5 * aggregate_count:
            return cls.from_pencil(pencil, vector_count)
        aggregates = aggregate_nodes(pencil.weights, pencil.degree, aggregate_count)
        if aggregates.max() < min(vector_count, aggregate_count / 2):
            return cls.from_aggregates(pencil, vector_count, 2 * aggregate_count)
        vector_count = min(vector_count, aggregates.max() + 1)
        result = solve_pencil(pencil.contract(aggregates), vector_count, _LOOSE_TOL)
        return cls(pencil, result.values, result.vectors, aggregates)

    @cached_property
    def outlier_count(self) -> int:
        """The number of ``values`` above those of a random graph."""
        return count_outliers(self.pencil, self.values)

    def has_further_outliers(self) -> bool:
        """Return whether a clear outlier follows ``values``. For a real pencil on nodes."""
        return len(probe_outliers(self.pencil, self.values, self.vectors)) > 0

    def is_localised(self) -> bool:
        """Return whether a vector is concentrated on a few nodes.

        A vector supported on a fraction s of the volume has kurtosis 1 / s.
        """
        degrees = self.pencil.degree
        volumes = degrees if self.aggregates is None else np.bincount(self.aggregates, degrees)
        squares = np.square(self.vectors)
        squares *= degrees.sum()
        kurtosis = volumes @ np.square(squares, out=squares) / degrees.sum()
        return bool(kurtosis.max() > 50 * len(self.values))

    def expand_labels(self, labels: Array) -> Array:
        """Return each node's label, given a label for each row of ``vectors``."""
        return labels if self.aggregates is None else labels[self.aggregates]

    def expand_vectors(self, vector_count: int, stride: int = 1) -> Array:
        """Return the first ``vector_count`` vectors at every ``stride``-th node.

        Vectors on aggregates are smoothed by one step of v = W v / (eigenvalue D).
        """
        if self.aggregates is None:
            return self.vectors[::stride, :vector_count]
        rows = self.pencil.weights[::stride]
        shape = (rows.shape[0], len(self.vectors))
        rows = csr_array((rows.data, self.aggregates[rows.indices], rows.indptr), shape=shape)
        scaled = self.vectors[:, :vector_count] / self.values[:vector_count].clip(1e-3)
        vectors: Array = rows @ scaled
        vectors /= self.pencil.degree[::stride, None]
        return vectors
