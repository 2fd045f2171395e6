"""Coarser partitions from a finer one. They escape the local optima of rounding and node moves."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from figureground.clustering.block_model import BlockModel
from figureground.clustering.metrics import compute_degrees
from figureground.runtime.arrays import Array
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.matrices import Sparse


def merge_clusters(weights: Sparse, labels: Array, cluster_count: int) -> Array:
    """Merge ``labels`` down to ``cluster_count`` clusters, which is fewer and at least two."""
    return next(x for x in _iter_merges(weights, labels) if x.max() < cluster_count)


def _iter_merges(weights: Sparse, labels: Array) -> Iterator[Array]:
    """Yield the labels after each merge, down to two clusters.

    The next pair is the one whose merge leaves the highest modularity.
    """
    sums = contract_matrix(weights, labels).toarray()
    volumes = np.bincount(labels, compute_degrees(weights))
    null_density = sums.sum() / volumes.sum() ** 2
    while len(sums) > 2:
        excesses = sums - null_density * np.outer(volumes, volumes)
        np.fill_diagonal(excesses, -np.inf)
        kept, removed = sorted(np.unravel_index(excesses.argmax(), sums.shape))
        mapping = np.insert(np.arange(len(sums) - 1), removed, kept)
        membership = np.eye(len(sums) - 1)[mapping]
        sums, volumes = membership.T @ sums @ membership, volumes @ membership
        yield (labels := mapping[labels])


def merge_while_shorter(weights: Sparse, model: BlockModel, labels: Array) -> Array:
    """Alternate node moves and merges until no merge shortens the description."""
    while True:
        refined = model.refine_labels(labels)
        labels = max(chain([refined], _iter_merges(weights, refined)), key=model.compute_saving)
        if labels is refined:
            return labels
