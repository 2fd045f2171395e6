"""Each node's rank score in a directed graph."""

import numpy as np
from scipy.sparse import diags_array, triu
from scipy.sparse.linalg import LinearOperator, cg

from figureground.clustering.network import Parts
from figureground.runtime.arrays import Array
from figureground.spectral.angular import LAYER_ANGLE
from figureground.spectral.depth import solve_depth
from figureground.spectral.matrices import Sparse, with_data

#: Conjugate gradients converge within this many iterations unless the graph has long paths.
_MAX_ITERATION_COUNT = 60


def compute_ranks(parts: Parts) -> Array:
    """Return phases from 0 at the back, shrunk toward the middle where evidence is thin.

    Two nodes attract by min(W[j, k], W[k, j]), and are ordered by (W[j, k] - W[k, j]) / 2.
    """
    edges, order = parts.skew, parts.skew.data
    weights = abs(order)
    np.maximum(parts.means.data, weights, out=weights)  # attraction plus order
    ones = np.ones(edges.shape[0])
    degrees, net_wins = with_data(edges, weights) @ ones, edges @ ones
    layers = _solve_layers(with_data(edges, weights), order, degrees, net_wins)
    # Empirical Bayes: a node's error variance is the noise over its degree. Results that the
    # layers explain exactly, as along a path, have no noise and are not shrunk.
    squared_error = order @ (order / np.maximum(weights, 1e-300)) / 2 - layers @ net_wins
    residual_count = np.count_nonzero(weights) / 2 - np.count_nonzero(degrees) + 1
    noise = max(squared_error, 0) / residual_count if residual_count > 0 else 0
    layers -= np.average(layers, weights=degrees)
    signal = np.average(layers**2, weights=degrees) * degrees
    layers *= signal / np.maximum(signal + noise, 1e-300)
    phase: Array = (layers - layers.min()) * LAYER_ANGLE
    return phase


def _solve_layers(weights: Sparse, order: Array, degrees: Array, net_wins: Array) -> Array:
    """Return the angular embedding, in layers. ``order`` has a value for each entry of ``weights``.

    For small angles it is a least-squares fit, which is faster to solve if the graph is well mixed.
    """
    laplacian = LinearOperator(weights.shape, lambda x: degrees * x - weights @ x, dtype=float)
    preconditioner = diags_array(1 / np.where(degrees > 0, degrees, 1))
    layers: Array
    layers, status = cg(
        laplacian, net_wins, rtol=1e-7, atol=1e-12 * degrees.max(), maxiter=_MAX_ITERATION_COUNT,
        M=preconditioner,
    )  # fmt: skip
    if status == 0:
        return layers
    edges = triu(with_data(weights, weights.data - abs(order) + 1j * order), 1).tocoo()
    edges.eliminate_zeros()
    pairs = np.column_stack(edges.coords)
    depth = solve_depth(pairs, edges.data.real, edges.data.imag, len(degrees), max_rounds=1)
    return depth.phase / LAYER_ANGLE
