"""Depth order from attraction and directional repulsion, as one Hermitian eigenproblem."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import triu

from figureground.runtime.arrays import Array, validate_numeric_array
from figureground.spectral.angular import LAYER_ANGLE, PhaseConstraints, solve_phase_constraints
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.matrices import Graph
from figureground.spectral.pencil import build_pencil
from figureground.spectral.validation import validate_matrix


@dataclass(frozen=True, eq=False)
class Depth:
    """The leading eigenvector in polar form.

    Attributes
    ----------
    phase : (nodes,)
        Unwrapped, from 0 at the back, about pi/8 for each layer.
    magnitude : (nodes,)
        At most 1; small where the constraints conflict.
    """

    phase: Array
    magnitude: Array


def depth_order(attraction: Graph, order: Graph, regions: ArrayLike | None = None) -> Depth:
    """Compute the relative depth of every node, for any number of layers.

    This is the angular form of Yu and Shi's "Segmentation with Pairwise Attraction and Repulsion".

    Parameters
    ----------
    attraction : (nodes, nodes)
        Symmetric and non-negative: how strongly two nodes belong at the same depth.
    order : (nodes, nodes)
        Skew-symmetric; ``order[j, k] > 0`` puts j at least one layer in front of k.
    regions
        An integer label for each node, such as an oversegmentation. Each region gets one depth.

    Returns
    -------
    Depth
        Each node's ``phase``, where larger is nearer, and ``magnitude``.

    Examples
    --------
    >>> chain = np.diag([1.0, 1.0], 1)  # 0 is in front of 1, and 1 is in front of 2
    >>> (depth_order(np.zeros((3, 3)), chain - chain.T).phase / LAYER_ANGLE).round(6)
    array([2., 1., 0.])
    """
    pencil = build_pencil(attraction)
    weights, order_matrix = pencil.weights, validate_matrix(order, "order", skew=True)
    if pencil.repulsion.any() or weights.dtype.kind == "c":
        actual = "complex" if weights.dtype.kind == "c" else "negative"
        raise ValueError(f"attraction must be real and non-negative; got {actual} weights")
    groups = np.arange(len(pencil))
    if regions is not None:
        groups = np.unique(
            validate_numeric_array(regions, "regions", "biu").ravel(), return_inverse=True
        )[1]
    if not len(groups) == len(pencil) == order_matrix.shape[0]:
        raise ValueError(
            f"shapes differ: attraction has {len(pencil)} nodes, order has {order_matrix.shape[0]}"
            + ("" if regions is None else f", regions has {len(groups)}")
        )
    edges = triu(contract_matrix(weights + 1j * order_matrix, groups), 1).tocoo()
    edges.eliminate_zeros()
    pairs = np.column_stack(edges.coords)
    depth = solve_depth(pairs, edges.data.real, edges.data.imag, edges.shape[0])
    return Depth(depth.phase[groups], depth.magnitude[groups])


def solve_depth(
    pairs: Array, attraction: Array, order: Array, node_count: int, max_rounds: int = 12
) -> Depth:
    """Run ``depth_order`` on an edge list. A positive ``order`` puts ``pairs[:, 0]`` in front."""
    attracts, is_ordered = attraction > 0, order != 0
    equalities = PhaseConstraints(pairs[attracts], attraction[attracts], np.zeros(attracts.sum()))
    lower_bounds = PhaseConstraints(
        pairs[is_ordered], abs(order[is_ordered]), np.sign(order[is_ordered])
    )
    layers, magnitude = solve_phase_constraints(
        node_count, equalities, lower_bounds, max_rounds, is_planar=False
    )
    return Depth(layers * LAYER_ANGLE, magnitude)
