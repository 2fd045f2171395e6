"""``NormalizedCut``: the parameters and attributes of the scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from figureground.clustering.constraints import Constraints
from figureground.clustering.estimator.data_frames import convert_edge_table, find_edge_columns
from figureground.clustering.estimator.fitted_model import FittedModel
from figureground.clustering.estimator.networkx_graphs import from_networkx, is_networkx
from figureground.clustering.estimator.sample_graph import build_sample_graph, resolve_affinity
from figureground.clustering.pipeline import cluster_network
from figureground.runtime.arrays import Array, require_finite, require_positive_integer
from figureground.spectral.grid import GridGraph
from figureground.spectral.validation import require_finite_entries


class NormalizedCut(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Spectral clustering and embedding of samples, and of plain, signed and directed graphs.

    Clusters are the signed normalized cuts of Yu and Shi's "Perceiving Shapes through Region and
    Boundary Interaction", and their order is the phase of "Segmentation with Pairwise Attraction
    and Repulsion".

    Parameters
    ----------
    n_clusters
        The number of clusters, or "auto" to estimate it.
    affinity
        "precomputed" takes weights: negative ones repel, and ``W[j, k] > W[k, j]`` puts j
        in front of k. "precomputed_nearest_neighbors" takes distances. "nearest_neighbors",
        "rbf", any other of scikit-learn's kernels, a function of two samples, or a function from
        all samples to their weights, take samples. "auto" is "precomputed" for a graph or an
        adjacency matrix, and otherwise "nearest_neighbors", or "rbf" if ``gamma`` is set.
    resolution
        With "auto", a factor on the number of clusters: 2 gives at least twice as many.
    n_components
        The number of columns of ``transform`` and ``embedding_``; by default, of clusters.
    gamma
        The kernel's coefficient. By default it is estimated from the data.
    n_neighbors, degree, coef0, kernel_params
        As in ``sklearn.cluster.SpectralClustering``.
    eigen_solver, eigen_tol, assign_labels, n_init, n_jobs, random_state, verbose
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    labels_, n_clusters_
        (samples,) clusters, numbered from 0 at the back. Isolated nodes join the largest.
    node_names_
        The node of each label, if ``X`` is a table of edges or a NetworkX graph; otherwise None.
    confidence_
        (samples,) the probability of each label, given the labels of all other samples.
    scores_
        A dict from each number of clusters that was tried to its score. The highest wins.
    phase_
        (samples,) depth; larger is nearer. Zero for a symmetric or nearest-neighbour graph.
    direction_
        "none", "neighbours", or whether the clusters "used" or "ignored" edge direction.
    cycles_
        Cycles in the net flow between clusters, each cluster in front of the next.
    embedding_, eigenvalues_
        The leading eigenpairs, one for each cluster; with ``n_components``, those of ``transform``.
    affinity_matrix_
        The (samples, samples) weights.

    >>> chain = np.diag([1.0, 1.0], 1)  # 0 in front of 1, and 1 in front of 2
    >>> NormalizedCut(3).fit_predict(chain).tolist()
    [2, 1, 0]
    """

    def __init__(
        self, n_clusters: int | Literal["auto"] = "auto",
        affinity: str | Callable[..., float] = "auto", *, resolution: float = 1.0,
        n_components: int | None = None, n_neighbors: int | None = 10, gamma: float | None = None,
        degree: float = 3, coef0: float = 1, kernel_params: dict[str, Any] | None = None,
        eigen_solver: str | None = None, eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans", n_init: int = 10, n_jobs: int | None = None,
        random_state: object = None, verbose: bool = False,
    ) -> None:  # fmt: skip
        self.n_clusters, self.affinity, self.n_components = n_clusters, affinity, n_components
        self.n_neighbors, self.gamma, self.degree, self.coef0 = n_neighbors, gamma, degree, coef0
        self.kernel_params, self.resolution = kernel_params, resolution
        self.eigen_solver, self.eigen_tol = eigen_solver, eigen_tol
        self.assign_labels, self.n_init, self.n_jobs = assign_labels, n_init, n_jobs
        self.random_state, self.verbose = random_state, verbose

    def fit(self, X: Any, y: object = None, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Find the clusters, and return the estimator.

        Parameters
        ----------
        X
            (samples, features) data; or a (nodes, nodes) matrix, dense or sparse, a ``GridGraph``,
            a NetworkX graph, or a pandas DataFrame with a row for each edge.
        y
            Ignored.
        must_link, cannot_link
            (pairs, 2) row indices, or ``node_names_``, that must and must not share a
            cluster. Contradictory pairs raise a ``ValueError`` that lists them.
        """
        cluster_count = None
        if self.n_clusters != "auto":
            cluster_count = require_positive_integer(self.n_clusters, 'n_clusters, if not "auto",')
        if self.n_components is not None:
            require_positive_integer(self.n_components, "n_components")
        if self.gamma is not None and not 0 <= self.gamma < np.inf:
            raise ValueError(f"gamma must be finite and non-negative; got {self.gamma}")
        self.node_names_ = list(X) if is_networkx(X) else None
        if self.affinity in ("auto", "precomputed") and (columns := find_edge_columns(X)):
            self.node_names_, X = convert_edge_table(X, columns)
        data = self._validate_input(X, reset=True)
        affinity = resolve_affinity(self.affinity, data, X, self.gamma)
        node_names = self.node_names_ or range(data.shape[0])
        constraints = Constraints.from_pairs(must_link, cannot_link, node_names)
        graph = build_sample_graph(data, affinity, self.get_params(), cluster_count, constraints)
        nodes = graph.node_indices
        constraints = constraints.merge_nodes(nodes)
        result = cluster_network(
            graph.weights, cluster_count, constraints, graph.is_local, self.resolution
        )
        self.labels_, self.phase_ = result.labels[nodes], result.phase[nodes]
        self.n_clusters_ = result.cluster_count
        self.cycles_, self.direction_ = result.cycles, result.direction
        self._n_features_out = self.n_components or self.n_clusters_
        self._model = FittedModel(result, graph, self._n_features_out)
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row of ``X``.

        ``X`` is (new samples, features) or, after fitting a graph, the (new nodes, nodes) weights
        from new nodes to the fitted ones. Each joins the cluster whose normalized association it
        increases most or, if ``direction_`` is "used", the one under which its edges are most
        likely.
        """
        return self._fitted_model.predict(self._validate_input(X))

    def transform(self, X: Any) -> Array:
        """Return (rows, n_components) real coordinates for an ``X`` as in ``predict``.

        They are the eigenvectors, without a constant first one. A complex vector gives two columns,
        its real and imaginary parts. New samples use the Nyström extension, as in "Out-of-Sample
        Extensions for LLE, Isomap, MDS, Eigenmaps, and Spectral Clustering".
        """
        return self._fitted_model.transform(self._validate_input(X))

    def fit_transform(self, X: Any, y: object = None, **constraints: Any) -> Array:
        """Call ``fit``, and return the (samples, n_components) coordinates of ``X``."""
        model = self.fit(X, y, **constraints)._fitted_model
        return model.eigenmap[1].take(model.graph.node_indices, axis=0)

    @property
    def confidence_(self) -> Array:
        """The (samples,) probability of each label under the block model, given all others."""
        model = self._fitted_model
        return model.clustering.confidence.take(model.graph.node_indices)

    @property
    def scores_(self) -> dict[int, float]:
        """The score of each number of clusters that was tried. One cluster scores 0."""
        return self._fitted_model.clustering.scores

    @property
    def embedding_(self) -> Array:
        """The (samples, clusters) leading eigenvectors, complex if ``direction_`` is "used"; or,
        with ``n_components``, the coordinates of ``fit_transform``."""
        model = self._fitted_model
        vectors = model.eigenmap[1] if self.n_components else model.eigenvectors
        return vectors.take(model.graph.node_indices, axis=0)

    @property
    def eigenvalues_(self) -> Array:
        """The eigenvalue of each column of ``embedding_``."""
        model = self._fitted_model
        return model.eigenmap[0] if self.n_components else model.eigenvalues

    @property
    def affinity_matrix_(self) -> Any:
        """The (samples, samples) weights, dense or sparse."""
        return self._fitted_model.graph.expand_weights()

    @property
    def _fitted_model(self) -> FittedModel:
        check_is_fitted(self)
        return self._model

    def _validate_input(self, X: Any, reset: bool = False) -> Any:
        data = X.to_sparse() if isinstance(X, GridGraph) else X
        data = from_networkx(X) if is_networkx(X) else data
        # Unlike scikit-learn's check, the ones below report the index of a non-finite value.
        data = validate_data(
            self,
            data,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_all_finite=not reset,
        )
        if isinstance(data, np.ndarray):
            require_finite(data, "X")
        else:
            require_finite_entries(data, "X")
        return data

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity in ("precomputed", "precomputed_nearest_neighbors")
        return tags
