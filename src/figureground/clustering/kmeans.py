"""Deterministic k-means: restarts on a sample, then one assignment of all points.

The first initialisation is the rows that pivoted QR selects, as in "Simple, direct and efficient
multi-way spectral clustering". Unlike a random one, it covers each of hundreds of clusters.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel

_MIN_SAMPLE_SIZE, _MAX_ITERATION_COUNT = 2000, 30
#: Restarts end once this many have reached the lowest inertia.
_AGREEING_RESTART_COUNT = 4
#: The number of point-centre products in one batch.
_BATCH_SIZE = 1 << 20


class KMeansResult(NamedTuple):
    labels: Array  #: no cluster is empty
    centres: Array
    silhouettes: Array  #: 1 - (distance to the nearest centre) / (distance to the second nearest)


def run_kmeans(
    points: Array, cluster_count: int, normalise: bool = True, restart_budget: float = 4e5
) -> KMeansResult:
    """Cluster the rows of ``points``, scaled to unit length if ``normalise``.

    ``restart_budget`` is the number of multiplications per iteration, summed over restarts.
    """
    rng, sample_size = np.random.default_rng(0), max(_MIN_SAMPLE_SIZE, 50 * cluster_count)
    sample_rows = (
        rng.choice(len(points), sample_size, replace=False)
        if len(points) > sample_size
        else slice(None)
    )
    pivots = qr(points[sample_rows].T, mode="raw", pivoting=True, check_finite=False)[2]
    points = normalise_rows(points) if normalise else np.ascontiguousarray(points, float)
    sample, solutions = points[sample_rows], []
    has_pivots = cluster_count <= points.shape[1]  # pivots beyond the dimension are arbitrary
    restart_count = np.clip(
        restart_budget / (sample.size * cluster_count), 1 if has_pivots else 8, 10 * cluster_count
    )
    for restart in range(int(restart_count)):
        centres = sample[pivots[:cluster_count]]
        if restart or not has_pivots:
            _initialise_plus_plus(sample, rng.random(cluster_count), centres)
        solutions.append(_run_lloyd(sample, centres))
        inertias = [inertia for inertia, _ in solutions]
        if sum(inertia <= 1.001 * min(inertias) for inertia in inertias) >= _AGREEING_RESTART_COUNT:
            break
    centres = min(solutions, key=lambda solution: solution[0])[1]
    labels, distances, silhouettes, _ = assign_points(points, centres)
    for empty_cluster in np.flatnonzero(np.bincount(labels, minlength=cluster_count) == 0):
        candidates = np.flatnonzero(np.bincount(labels)[labels] > 1)
        labels[candidates[distances[candidates].argmax()]] = empty_cluster
    return KMeansResult(labels, centres, silhouettes)


def normalise_rows(points: Array) -> Array:
    """Scale rows to unit length: a row's norm depends on the node's degree, not on its cluster."""
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return np.ascontiguousarray(points / np.maximum(norms, 1e-300), float)


def assign_points(points: Array, centres: Array) -> tuple[Array, Array, Array, Array]:
    """Return each point's label, squared distance and silhouette, and each cluster's point sum."""
    labels, distances, silhouettes = np.empty(len(points), np.int64), *np.empty((2, len(points)))
    sums, squared_norms = np.zeros(centres.shape), np.einsum("ij,ij->i", centres, centres)
    for start in range(0, len(points), step := _BATCH_SIZE // len(centres) + 1):
        rows = slice(start, start + step)
        products = points[rows] @ centres.T
        outputs = labels[rows], distances[rows], silhouettes[rows], sums
        _assign_batch(points[rows], products, squared_norms, *outputs)
    return labels, distances, silhouettes, sums


def _run_lloyd(points: Array, centres: Array) -> tuple[float, Array]:
    """Return the inertia and the centres after Lloyd's iteration."""
    inertia = np.inf
    for _ in range(_MAX_ITERATION_COUNT):
        labels, distances, _, sums = assign_points(points, centres)
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        centres = np.where(sizes, sums / np.maximum(sizes, 1), centres)
        previous_inertia, inertia = inertia, float(distances.sum())
        if inertia >= 0.9999 * previous_inertia:
            break
    return inertia, centres


@kernel
def _assign_batch(
    points: Array, products: Array, squared_norms: Array, labels: Array, distances: Array,
    silhouettes: Array, sums: Array,
) -> None:  # fmt: skip
    for point in range(len(points)):
        label, nearest, second, squared_norm = 0, np.inf, np.inf, 0.0
        for centre in range(len(squared_norms)):
            distance = squared_norms[centre] - 2 * products[point, centre]
            label = centre if distance < nearest else label
            nearest, second = min(nearest, distance), min(second, max(nearest, distance))
        for axis in range(points.shape[1]):
            sums[label, axis] += points[point, axis]
            squared_norm += points[point, axis] ** 2
        labels[point], distances[point] = label, max(nearest + squared_norm, 0)
        silhouettes[point] = 1 - np.sqrt(distances[point] / max(second + squared_norm, 1e-300))


@kernel
def _initialise_plus_plus(points: Array, uniforms: Array, centres: Array) -> None:
    """Fill ``centres`` by k-means++, given one uniform random number for each."""
    min_distances, total = np.empty(len(points)), 0.0
    for centre in range(len(centres)):
        index = int(uniforms[0] * len(points)) if centre == 0 else 0
        remainder = uniforms[centre] * total
        while remainder > 0 and index < len(points) - 1 and remainder > min_distances[index]:
            remainder, index = remainder - min_distances[index], index + 1
        for axis in range(points.shape[1]):
            centres[centre, axis] = points[index, axis]
        total = 0.0
        for point in range(len(points)):
            distance = 0.0
            for axis in range(points.shape[1]):
                distance += (points[point, axis] - centres[centre, axis]) ** 2
            min_distances[point] = distance if centre == 0 else min(min_distances[point], distance)
            total += min_distances[point]
