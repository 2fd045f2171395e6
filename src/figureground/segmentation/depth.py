"""Depth order in an image: one eigenvector reconciles nearness maps and occlusion votes."""

from typing import NamedTuple

import numpy as np

from figureground.models.config import MergeParameters, ModelConfig
from figureground.runtime.arrays import Array, map_labels_to_values
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.baselines import average_nearness
from figureground.segmentation.evidence import Evidence, NearnessMap, OrderVotes
from figureground.segmentation.long_range import select_cross_region_pairs
from figureground.segmentation.maps import average_maps_by_region
from figureground.segmentation.regions import Regions
from figureground.spectral.angular import PhaseConstraints, solve_phase_constraints
from figureground.spectral.cycles import break_cycles
from figureground.spectral.pairs import (
    average_by_group,
    find_first_members,
    find_pairs,
    sum_by_group,
)

#: Only occlusions with a larger absolute logit count towards a cycle.
_MIN_CYCLE_LOGIT = 1.0
#: A region of this many pixels keeps half of its depth step across a border of strength 0.
_HALF_STEP_AREA = 100


class SuperpixelDepth(NamedTuple):
    layers: Array  #: the phase, in units of one layer
    magnitude: Array
    cycles: list[Array]  #: occlusion cycles, each as one superpixel index per segment


class _SuperpixelNearness(NamedTuple):
    """A nearness map, averaged over each superpixel."""

    layers: Array
    weight: Array


def solve_superpixel_depth(
    evidence: Evidence,
    regions: Regions,
    segments: Regions,
    parameters: MergeParameters,
    config: ModelConfig,
) -> SuperpixelDepth:
    """Solve for depth with ``regions`` as nodes, pooling votes over the borders of ``segments``."""
    maps = [_average_nearness_map(nearness, regions.superpixels) for nearness in evidence.nearness]
    logits = sum(
        (pool_order_votes(votes, segments) for votes in evidence.order),
        np.zeros(len(segments.pairs)),
    )
    is_dropped, cycles = break_cycles(
        segments.pairs, np.where(abs(logits) > _MIN_CYCLE_LOGIT, logits, 0)
    )
    occlusion = np.tanh(np.where(is_dropped, 0, logits) / 2)
    extra_steps = parameters.occlusion_step * _map_to_region_borders(occlusion, segments, regions)
    equalities = _build_equalities(maps, regions, extra_steps, config.depth.attraction)
    # Votes along one border are correlated, so their weight grows as the root of its length.
    density = (
        parameters.occlusion_weight * occlusion * segments.strength * np.sqrt(50 / segments.length)
    )
    weights = _map_to_region_borders(density, segments, regions) * regions.length
    is_used = weights != 0
    lower_bounds = PhaseConstraints(
        regions.pairs[is_used], abs(weights[is_used]), np.sign(weights[is_used])
    )
    node_count = len(regions) + len(maps)
    if config.ablation == "depth":
        phase, magnitude = average_nearness(node_count, equalities)
    else:
        phase, magnitude = solve_phase_constraints(node_count, equalities, lower_bounds)
    layers = phase[regions.superpixel_region] + _compute_residual_depth(maps, regions)
    return SuperpixelDepth(
        layers - layers.min(),
        magnitude[regions.superpixel_region],
        [find_first_members(segments.superpixel_region)[cycle] for cycle in cycles],
    )


def pool_order_votes(votes: OrderVotes, segments: Regions) -> Array:
    """Return, for each border of ``segments``, the logit that its first segment is in front."""
    segment_map = map_labels_to_values(segments.superpixel_region, segments.superpixels.regions, -1)
    source, target, logits, weight = select_cross_region_pairs(segment_map, *votes)
    weighted_logits = weight * np.where(source < target, logits, -logits)
    border_index = find_pairs(segments.pairs, source, target)
    logit_sums, weight_sums = sum_by_group(
        border_index, np.column_stack([weighted_logits, weight]), len(segments.pairs)
    ).T
    return np.asarray(logit_sums / (weight_sums + 0.5))


def _average_nearness_map(
    nearness: NearnessMap, superpixels: RegionAdjacency
) -> _SuperpixelNearness:
    is_known = ~np.isnan(nearness.layers)
    channels = np.stack([np.where(is_known, nearness.layers, 0), is_known], -1)
    mean, coverage = average_maps_by_region(superpixels, channels)[0].T
    return _SuperpixelNearness(
        mean / np.maximum(coverage, 1e-9), nearness.weight * coverage * superpixels.size
    )


def _map_to_region_borders(values: Array, segments: Regions, regions: Regions) -> Array:
    """Copy antisymmetric ``values`` from segment borders to region borders; 0 within a segment."""
    region_segment = segments.superpixel_region[find_first_members(regions.superpixel_region)]
    source, target = region_segment[regions.pairs.T]
    border_values: Array = np.append(values, 0)[find_pairs(segments.pairs, source, target)]
    return np.asarray(border_values * np.sign(target - source))


def _build_equalities(
    maps: list[_SuperpixelNearness], regions: Regions, extra_steps: Array, attraction: float
) -> PhaseConstraints:
    """Link the regions to one reference node per map, and neighbours by the maps' depth steps."""
    reference_links = []
    steps, step_weights = np.zeros((2, len(regions.pairs)))
    for reference_node, (layers, weight) in enumerate(maps, len(regions)):
        mean = average_by_group(regions.superpixel_region, layers, weight)
        region_weight = np.bincount(regions.superpixel_region, weight)
        known = np.flatnonzero(region_weight)
        pairs = np.column_stack([known, np.full(len(known), reference_node)])
        reference_links.append(PhaseConstraints(pairs, region_weight[known], mean[known]))
        pair_weight = (region_weight / regions.size)[regions.pairs].min(axis=1)
        steps += pair_weight * (mean[regions.pairs[:, 0]] - mean[regions.pairs[:, 1]])
        step_weights += pair_weight
    steps /= np.where(step_weights > 0, step_weights, 1)
    # Maps blur across outlines, which gives small regions there spurious steps. Damping is large
    # for a small region behind a weak border.
    smaller_area = regions.size[regions.pairs].min(axis=1)
    damping = _HALF_STEP_AREA * (1 - regions.strength) ** 8 / smaller_area
    border_weights = (attraction * (1 - regions.strength) ** 4 + 1e-4) * regions.length
    border_links = PhaseConstraints(
        regions.pairs, border_weights, extra_steps + steps / (1 + damping)
    )
    return PhaseConstraints.from_parts(border_links, *reference_links)


def _compute_residual_depth(maps: list[_SuperpixelNearness], regions: Regions) -> Array:
    """Return each superpixel's depth relative to its region.

    A map of low weight, such as a predicted one, contributes only a plane, which is fitted to each
    region by weighted least squares. A map of high weight, such as a measured one, counts in full.
    """
    superpixels, region = regions.superpixels, regions.superpixel_region
    if not maps:
        return np.zeros(superpixels.count)
    centroids = superpixels.extents[0]
    offset = centroids - regions.compute_means(centroids)[region]
    ndim = offset.shape[1]
    residual_sums, weight_sums = np.zeros((2, superpixels.count))
    moments = np.zeros((len(regions), ndim * (ndim + 1)))
    for layers, weight in maps:
        centred = np.column_stack([offset, layers])
        centred -= average_by_group(region, centred, weight)[region]
        products = (weight[:, None] * centred[:, :ndim])[:, :, None] * centred[:, None]
        moments += sum_by_group(region, products.reshape(len(centred), -1), len(regions))
        residual_sums, weight_sums = residual_sums + weight * centred[:, -1], weight_sums + weight
    system = moments.reshape(-1, ndim, ndim + 1)
    ridge = (4 * np.bincount(region, weight_sums) + 1e-9)[:, None, None] * np.eye(ndim)
    slopes = np.linalg.solve(system[..., :ndim] + ridge, system[..., ndim:])[..., 0]
    plane = (offset * slopes[region]).sum(axis=1)
    return np.asarray((residual_sums + superpixels.size * plane) / (weight_sums + superpixels.size))
