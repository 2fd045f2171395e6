"""The simplest replacement for each eigenproblem, selected by ``ModelConfig.ablation``."""

import numpy as np

from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.region_affinities import RegionAffinities
from figureground.spectral.angular import PhaseConstraints
from figureground.spectral.connectivity import label_components


def randomize_coordinates(coordinates: Array, affinities: RegionAffinities) -> Array:
    """Return noise with the median border step of ``coordinates``, so the bias still applies."""
    source_index, target_index = affinities.pairs[affinities.border_rows].T
    steps = np.linalg.norm(coordinates[source_index] - coordinates[target_index], axis=1)
    return np.random.default_rng(0).normal(0, np.median(steps) / 32**0.5, coordinates.shape)


def score_regions_independently(logits: Array) -> Array:
    """Return each region's foreground probability, with no attraction between regions."""
    return sigmoid(logits)


def label_attracting_components(pairs: Array, affinities: Array, node_count: int) -> Array:
    """Label the connected components of the ``pairs`` with positive ``affinities``."""
    return label_components(pairs[affinities > 0], node_count)


def average_nearness(node_count: int, constraints: PhaseConstraints) -> tuple[Array, Array]:
    """Return each region's mean of the last nearness map as its phase, with magnitude 1."""
    phase, is_reference_link = np.zeros(node_count), constraints.pairs[:, 1] == node_count - 1
    phase[constraints.pairs[is_reference_link, 0]] = constraints.offsets[is_reference_link]
    return phase, np.ones(node_count)
