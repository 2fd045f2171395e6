"""Angular embedding: one phase for each node, from pairwise constraints on phase differences.

This is the angular form of Yu and Shi's "Segmentation with Pairwise Attraction and Repulsion". A
constraint of weight w and an offset of s layers is the Hermitian entry w exp(i angle s).
Attraction is a constraint with an offset of zero.
"""

from typing import NamedTuple, Self

import numpy as np

from figureground.runtime.arrays import Array
from figureground.spectral.connectivity import label_components
from figureground.spectral.pairs import build_pair_matrix
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver.direct import run_inverse_iteration
from figureground.spectral.solver.embed import solve_pencil
from figureground.spectral.unwrapping import unwrap_phase

#: The phase difference between consecutive layers, in radians.
LAYER_ANGLE = np.pi / 8
#: The factor on the weight of a lower bound that the solution exceeds.
_INACTIVE_WEIGHT = 1e-4
#: ``tol`` is relative to 1 - eigenvalue, which conflicting constraints make large. The default
#: would leave phase errors of half a layer.
_TOL = 1e-4
_MAX_FACTORISED_NODES = 4000


class PhaseConstraints(NamedTuple):
    pairs: Array  #: (constraints, 2)
    weights: Array
    offsets: Array  #: phase[pairs[:, 0]] - phase[pairs[:, 1]], in layers; positive is nearer

    @classmethod
    def from_parts(cls, *parts: PhaseConstraints) -> Self:
        """Concatenate several sets of constraints."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


_NO_CONSTRAINTS = PhaseConstraints(np.empty((0, 2), int), np.empty(0), np.empty(0))


def solve_phase_constraints(
    node_count: int,
    equalities: PhaseConstraints,
    lower_bounds: PhaseConstraints = _NO_CONSTRAINTS,
    max_rounds: int = 12,
    is_planar: bool = True,
) -> tuple[Array, Array]:
    """Return each node's phase, in layers from 0 at the back, and its magnitude, at most 1.

    ``lower_bounds`` may be exceeded, because an object can be several layers in front of the
    ground. Exceeded bounds are down-weighted and the pencil is solved again, for at most
    ``max_rounds`` solves. ``is_planar`` marks a nearly planar graph, such as a region adjacency
    graph, for which a sparse factorisation is faster than an iterative method.
    """
    pairs, weights, offsets = PhaseConstraints.from_parts(lower_bounds, equalities)
    if not offsets.any():
        return np.zeros(node_count), np.ones(node_count)
    # Conflicting constraints reduce the eigenvector's magnitude, and with it the phase's accuracy.
    # The reduction is proportional to angle^2 * node_count, so a large graph needs a small angle.
    angle = min(LAYER_ANGLE, 1 / np.sqrt(node_count), 1 / abs(offsets).max())
    # A weak edge from node 0 to every other component makes one eigenvector cover them all.
    components = label_components(pairs, node_count)
    anchors = np.unique(components, return_index=True)[1][1:]
    edges = np.concatenate([pairs, np.column_stack([np.zeros_like(anchors), anchors])])
    weights = np.append(weights, np.full(len(anchors), 0.01 * weights.mean()))
    rotations = np.exp(1j * angle * np.append(offsets, np.zeros(len(anchors))))
    bound_count, visited_sets = len(lower_bounds.pairs), set[bytes]()
    is_inactive = np.zeros(bound_count, bool)
    should_factorise = is_planar and node_count <= _MAX_FACTORISED_NODES
    while is_inactive.tobytes() not in visited_sets and len(visited_sets) < max_rounds:
        visited_sets.add(is_inactive.tobytes())
        bound_factors = np.where(is_inactive, _INACTIVE_WEIGHT, 1)
        active_weights = weights * np.append(bound_factors, np.ones(len(weights) - bound_count))
        degree = np.bincount(edges.ravel(), active_weights.repeat(2), node_count)
        matrix = build_pair_matrix(edges, active_weights * rotations, node_count)
        vector = run_inverse_iteration(degree, matrix, 1e-3 * angle) if should_factorise else None
        if vector is None:
            pencil = Pencil.from_matrix(matrix, degree, np.zeros(node_count))
            vector = solve_pencil(pencil, 1, _TOL).vectors[:, 0]
        phase = unwrap_phase(vector, pairs, active_weights[: len(pairs)], components) / angle
        magnitude = abs(vector) / abs(vector).max()
        differences = phase[lower_bounds.pairs[:, 0]] - phase[lower_bounds.pairs[:, 1]]
        is_inactive = differences / lower_bounds.offsets > 1.001
    return phase, magnitude
