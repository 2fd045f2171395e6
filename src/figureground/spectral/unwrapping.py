"""Phase unwrapping of a complex vector on a graph."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.connectivity import find_spanning_forest


def unwrap_phase(vector: Array, pairs: Array, weights: Array, components: Array) -> Array:
    """Unwrap the phase of ``vector`` along the maximum spanning forest of the weighted ``pairs``.

    ``components`` labels each node's connected component. The lowest phase in each is zero.
    """
    phase = np.angle(vector)
    if (abs(np.diff(phase.take(pairs))) > np.pi).any():
        edges = pairs[find_spanning_forest(pairs, -weights, len(vector))]
        steps = np.angle(vector[edges[:, 0]] * vector[edges[:, 1]].conj())
        phase = _accumulate_steps(np.ascontiguousarray(edges, np.int64), steps, len(vector))
    minima = np.full(components.max() + 1, np.inf)
    np.minimum.at(minima, components, phase)
    unwrapped: Array = phase - minima[components]
    return unwrapped


@kernel
def _accumulate_steps(edges: Array, steps: Array, node_count: int) -> Array:
    """Solve values[source] - values[target] = steps on a forest, by union-find with offsets."""
    parents, sizes = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    offsets = np.empty(node_count)
    for node in range(node_count):
        parents[node], sizes[node], offsets[node] = node, 1, 0.0
    for edge in range(len(edges)):
        source, target, step = edges[edge, 0], edges[edge, 1], steps[edge]
        while parents[source] != source:
            source, step = parents[source], step - offsets[source]
        while parents[target] != target:
            target, step = parents[target], step + offsets[target]
        if sizes[source] > sizes[target]:
            source, target, step = target, source, -step
        parents[source], offsets[source] = target, step
        sizes[target] += sizes[source]
    values = np.empty(node_count)
    for node in range(node_count):
        values[node], ancestor = 0.0, node
        while parents[ancestor] != ancestor:
            values[node] += offsets[ancestor]
            ancestor = parents[ancestor]
    return values
