"""The logistic model of border strength that orders the merges."""

from math import exp, log, sqrt

import numpy as np

from figureground.models.config import MergeParameters
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.segmentation.agglomerate import compute_mean_distance
from figureground.segmentation.evidence import Evidence
from figureground.spectral.pairs import RegionGraph

#: The merge height at which the tree is cut into the default segments.
DEFAULT_HEIGHT = 0.5

#: Columns of ``RegionGraph.pair_sums`` that are summed along the border.
LENGTH, EMBEDDING_STEP, FLATNESS, OBJECT_BOUNDARY = range(4)
#: Columns that are summed over the long-range affinities.
LONG_RANGE_COUNT, SPLIT_PROBABILITY = 4, 5
#: From this column on, each boundary map with a non-zero power is summed along the border.
FIRST_BOUNDARY = 6


class BorderStrength:
    """Maps a region graph to each pair's probability of being two segments.

    The columns of ``RegionGraph.region_sums`` are the size, then vectors of the given ``widths``:
    the colour, the embedding coordinates, and each of the evidence's feature maps.
    """

    def __init__(
        self, evidence: Evidence, parameters: MergeParameters, widths: list[int], pixel_count: float
    ) -> None:
        feature_coefficients = [(feature.power, feature.floor) for feature in evidence.features]
        self._constants = (
            MergeParameters(*map(float, parameters)),
            evidence.get_boundary_coefficients(),
            np.array(feature_coefficients, float).reshape(-1, 2),
            np.cumsum([1, *widths]),
            pixel_count,
        )

    def __call__(self, graph: RegionGraph) -> Array:
        return _compute_strengths(graph.pairs, graph.pair_sums, graph.region_sums, *self._constants)


@kernel
def _compute_strengths(
    pairs: Array,
    pair_sums: Array,
    region_sums: Array,
    parameters: MergeParameters,
    boundary_coefficients: Array,
    feature_coefficients: Array,
    starts: Array,
    pixel_count: float,
) -> Array:
    """``starts`` holds the first column of each vector in ``region_sums``."""
    strengths = np.empty(len(pairs))
    # Size penalties are calibrated on photos. In a tiny image, a few pixels can be an object.
    penalty_scale = min(1, sqrt(pixel_count) / 100)
    for pair in range(len(pairs)):
        source, target, length = pairs[pair, 0], pairs[pair, 1], pair_sums[pair, LENGTH]
        if length == 0:
            strengths[pair] = np.inf
            continue
        local_logit = parameters.bias
        for index in range(len(boundary_coefficients)):
            power, floor = boundary_coefficients[index, 0], boundary_coefficients[index, 1]
            local_logit += power * log(floor + pair_sums[pair, FIRST_BOUNDARY + index] / length)
        # The border counts as one more long-range affinity, which matters where there are few.
        local_probability = min(max(1 / (1 + exp(-local_logit)), 0.01), 0.99)
        split_sum = pair_sums[pair, SPLIT_PROBABILITY] + local_probability
        split_mean = split_sum / (pair_sums[pair, LONG_RANGE_COUNT] + 1)
        colour_distance = compute_mean_distance(region_sums, source, target, starts[0], starts[1])
        distance = compute_mean_distance(region_sums, source, target, starts[1], starts[2])
        min_size = min(region_sums[source, 0], region_sums[target, 0])
        max_size = max(region_sums[source, 0], region_sums[target, 0])
        embedding_step = pair_sums[pair, EMBEDDING_STEP] / length
        colour_ratio = (colour_distance + 1e-5) / (colour_distance + 1e-3)
        logit = (
            local_logit
            + parameters.embedding_step_weight * log(embedding_step + 0.03)
            + parameters.embedding_distance_weight * log(distance + 0.1)
            + parameters.colour_similarity_weight * log(colour_ratio)
            + parameters.long_range_weight * log((split_mean + 0.01) / (1.01 - split_mean))
            + parameters.flatness_weight * pair_sums[pair, FLATNESS] / length
            + parameters.object_boundary_weight * pair_sums[pair, OBJECT_BOUNDARY] / length
            - parameters.small_region_penalty * penalty_scale / sqrt(min_size)
            - parameters.thin_region_penalty * penalty_scale * length / min_size
            + parameters.large_region_weight * log(max_size / pixel_count)
        )
        for index in range(len(feature_coefficients)):
            start, stop = starts[index + 2], starts[index + 3]
            distance = compute_mean_distance(region_sums, source, target, start, stop)
            logit += feature_coefficients[index, 0] * log(feature_coefficients[index, 1] + distance)
        probability = 1 / (1 + exp(-logit))
        if parameters.min_segment_area:  # a smaller region merges below the default cut
            area_ratio = min_size / (parameters.min_segment_area * min(1, pixel_count / 100_000))
            max_probability = DEFAULT_HEIGHT * max(area_ratio, 0.2) * (0.8 + 0.2 * probability)
            probability = min(probability, max_probability)
        if pair_sums[pair, OBJECT_BOUNDARY] > 0:  # objects merge only above the default cut
            probability = max(probability, DEFAULT_HEIGHT + 0.001 + 0.03 * probability)
        strengths[pair] = probability
    return strengths
